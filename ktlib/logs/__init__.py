"""Tutor logs: the one table that every format becomes, and the reader that makes it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["datasets"])
