"""Judging any model on any log: folds, scores, intervals, and the report on skills."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
