from .cross_validation import Scores as Scores
from .requirements import needs as needs
