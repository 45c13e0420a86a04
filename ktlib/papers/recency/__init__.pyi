from . import best_model as best_model
from . import claims as claims
from . import figures as figures
from . import grid as grid
from . import grid_views as grid_views
from . import parameters as parameters
from . import simulation as simulation
from . import worked as worked
