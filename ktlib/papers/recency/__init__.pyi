from . import claims as claims
from . import figures as figures
from . import grid as grid
from . import parameters as parameters
from . import pictures as pictures
from . import rankings as rankings
from . import simulation as simulation
from . import tuned as tuned
