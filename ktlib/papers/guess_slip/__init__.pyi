from . import baselines as baselines
from . import claims as claims
from . import figures as figures
from . import parameters as parameters
from . import pictures as pictures
from . import study as study
from . import worked as worked
