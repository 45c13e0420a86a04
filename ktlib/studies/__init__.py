"""Experiments: logs in, tidy tables out. No table but a table of predictions names a student."""

import lazy_loader

# A chapter whose tables are cached never loads the models behind them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
