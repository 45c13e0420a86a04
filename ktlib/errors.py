"""The errors that ktlib raises on purpose. The command line prints their message and nothing else."""

import difflib
from collections.abc import Iterable


class LogError(ValueError):
    """Bad input: a log, a saved file or a setting that cannot be used as given. It is a `ValueError`.

    Example:
        >>> import ktlib as kt
        >>> kt.read_log("nowhere.csv")
        Traceback (most recent call last):
        ktlib.errors.LogError: nowhere.csv: no such file.
    """


class Unsupported(LogError):
    """A `LogError` for a sound log that lacks what one analysis needs. The book says why, and goes on.

    Example:
        >>> import ktlib as kt
        >>> kt.evaluate.needs(kt.simulate.one_student([1, 1]), students=1)
        Traceback (most recent call last):
        ktlib.errors.Unsupported: Every answer is right, so there is nothing to predict.
    """


class BuildError(LogError):
    """A build that could not finish. The last good book is intact."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    known = list(known)
    if nearest := difflib.get_close_matches(name, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from {listing(known)}."


def listing(names: Iterable[str], most: int = 40) -> str:
    """Quoted names, with control characters escaped so that they are safe to print."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(str(name)[:60]) for name in names[:most]) + more
