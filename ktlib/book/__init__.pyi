from . import manual as manual
from . import show as show
from .building import build as build
from .notebook import start as start
from .notebook import table as table
from .run import Run as Run
from .settings import Settings as Settings
