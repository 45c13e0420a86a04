from . import comparison as comparison
from . import report as report
from .requirements import needs as needs
