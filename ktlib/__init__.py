"""Knowledge tracing: read a tutor's log, fit a model, and follow students as they learn."""

import lazy_loader

# Names are imported on first use (they are listed in __init__.pyi), so that reading a log does not wait
# for the compiler, nor fitting a model for the plotting and book libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
