"""Folds and bootstrap samples of students."""

import numpy as np

from ktlib.checks import check_number
from ktlib.errors import LogError, Unsupported
from ktlib.logs.log import Log
from ktlib.seeds import random


def student_folds(log: Log, folds: int | str, seed: int = 0) -> np.ndarray:
    """The folds that `cross_validate` uses. A student is in exactly one.

    Args:
        log: The answers.
        folds: A number of folds to deal students into at random, or a kept column that gives each student's.
        seed: For the deal.

    Returns:
        Each row's fold, from 0.

    Example:
        >>> import ktlib as kt
        >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
        >>> sorted(set(kt.metrics.student_folds(log, 3).tolist()))
        [0, 1, 2]
    """
    student = log.codes("student")
    if not isinstance(folds, str):
        check_number("folds", folds, 2, 1e6, whole=True)
        if len(log.students) < folds:
            raise Unsupported(f"{folds} folds need {folds} students, and {log.name} has {len(log.students)}.")
        return (random(seed, "folds").permutation(len(log.students)) % folds)[student]
    fold = log.codes(folds)
    if fold.min() < 0 or fold.max() == 0:
        raise LogError(f"{log.name}: column {folds!r} must give every answer one of at least two folds.")
    if ((student[1:] == student[:-1]) & (fold[1:] != fold[:-1])).any():
        raise LogError(f"{log.name}: column {folds!r} puts a student in two folds, which would leak their answers.")
    return fold


def bootstrap_weights(students: int, draws: int, seed: int) -> np.ndarray:
    """How often each student (row) is drawn in each sample (column). Column 0 is the log itself."""
    check_number("draws", draws, 10, 1e5, whole=True)
    generator = random(seed, "bootstrap")
    weights = np.ones((students, draws + 1), np.float32)
    for draw in range(1, draws + 1):
        weights[:, draw] = np.bincount(generator.integers(students, size=students), minlength=students)
    return weights


def interval(samples: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """The percentile interval of the samples that are not NaN."""
    samples = samples[~np.isnan(samples)]
    low, high = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2]) if len(samples) else (np.nan, np.nan)
    return float(low), float(high)
