"""Checks of the columns that a model asks of a log."""

from collections.abc import Iterable

import numpy as np

from ktlib.errors import LogError, Unsupported
from ktlib.logs.log import Log


def require(log: Log, columns: Iterable[str]) -> None:
    for column in columns:
        if not log.has(column):
            raise Unsupported(
                f"{log.name}: the model needs a column {column!r}, and the log has none. Map it with columns= "
                "(--column), or carry it along with keep= (--keep)."
            )


def check_not_the_outcome(log: Log, columns: list[str]) -> None:
    """Refuse a column of a few values that decide the outcome: it is the outcome under another name."""
    require(log, columns)
    if len(log) < 30 or log.correct.min() == log.correct.max():
        return
    for column in columns:
        codes = log.column(column).factorize()[0] + 1
        right = np.bincount(codes, log.correct)
        if codes.max() <= 5 and ((right == 0) | (right == np.bincount(codes))).all():
            raise LogError(f"{log.name}: {column!r} gives the outcome away, so it cannot be used to predict it.")
