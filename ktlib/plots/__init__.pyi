from .concepts import knowledge as knowledge
from .evaluation import calibration as calibration
from .evaluation import comparison as comparison
from .evaluation import learning_curves as learning_curves
