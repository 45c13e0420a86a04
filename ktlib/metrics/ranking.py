"""How well scores rank right answers above wrong ones: AUC, A' for each student, and the tests on A'."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ktlib.compiled import kernel
from ktlib.logs.sequences import stable_order
from ktlib.metrics.losses import checked


@kernel
def concordance(correct: np.ndarray, score: np.ndarray, unit: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The AUC of answers sorted by score, once for each column of `weights`, which has a row per unit.

    Each right answer is credited with the wrong ones below it, and half of those that it ties with.
    """
    draws = weights.shape[1]
    wins, below, rights = np.zeros(draws), np.zeros(draws), np.zeros(draws)
    tied = np.zeros((2, draws))
    for i in range(len(score)):
        for d in range(draws):
            tied[correct[i], d] += weights[unit[i], d]
        if i + 1 == len(score) or score[i + 1] != score[i]:
            for d in range(draws):
                wins[d] += tied[1, d] * (below[d] + tied[0, d] / 2)
                below[d] += tied[0, d]
                rights[d] += tied[1, d]
                tied[0, d] = tied[1, d] = 0.0
    for d in range(draws):
        wins[d] /= rights[d] * below[d]
    return wins


def weighted_auc(correct: ArrayLike, score: ArrayLike, unit: np.ndarray, weights: np.ndarray) -> np.ndarray:
    correct, score = checked(correct, score)
    order = np.argsort(score)
    return concordance(correct[order].astype(np.int8), score[order], unit[order].astype(np.int32), weights)


def auc(correct: ArrayLike, score: ArrayLike) -> float:
    """The chance that a right answer scores above a wrong one, pooled over students. A tie counts half.

    Args:
        correct: The outcomes, 0 or 1.
        score: For each, any number that should be higher for a right answer.

    Returns:
        The area under the ROC curve, or NaN if there is only one outcome.

    Example:
        >>> import ktlib as kt
        >>> kt.metrics.auc([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.9])
        0.75
    """
    return float(weighted_auc(correct, score, np.zeros(np.size(score), np.int32), np.ones((1, 1)))[0])


def a_prime(correct: ArrayLike, score: ArrayLike, student: ArrayLike) -> pd.DataFrame:
    """A′: the AUC within each student.

    Args:
        correct: The outcomes, 0 or 1.
        score: For each, any number that should be higher for a right answer.
        student: Who gave each answer.

    Returns:
        A row per student: `a_prime`, its standard error `se`, and the answers `right` and `wrong`. The first two are
        NaN for a student with one outcome.

    Example:
        >>> import ktlib as kt
        >>> kt.metrics.a_prime([0, 1, 0, 1], [0.1, 0.4, 0.9, 0.5], ["al", "al", "bo", "bo"])["a_prime"].to_dict()
        {'al': 1.0, 'bo': 0.0}
    """
    correct, score = checked(correct, score)
    students = pd.Categorical(student).remove_unused_categories()
    order = np.argsort(score)
    order = order[stable_order(students.codes[order])]
    code, score, correct = students.codes[order], score[order], correct[order]
    ties = np.flatnonzero(np.append(True, (code[1:] != code[:-1]) | (score[1:] != score[:-1])))
    answers, right = np.bincount(code), np.bincount(code, correct)
    midrank = ties - (answers.cumsum() - answers)[code[ties]] + (np.diff(ties, append=len(code)) + 1) / 2
    rank_sum = np.bincount(code[ties], midrank * np.add.reduceat(correct, ties, dtype=float))
    wrong = answers - right
    with np.errstate(invalid="ignore", divide="ignore"):
        area = (rank_sum - right * (right + 1) / 2) / (right * wrong)
        columns = {"a_prime": area, "se": standard_error(area, right, wrong), "right": right, "wrong": wrong}
    return pd.DataFrame(columns, students.categories.rename("student")).astype({"right": int, "wrong": int})


def standard_error(area: np.ndarray, right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Hanley and McNeil's standard error of an AUC.

    Args:
        area: The AUC, or an array of them.
        right: The number of right answers behind each.
        wrong: The number of wrong ones.

    Returns:
        The standard error of each.

    Example:
        >>> import ktlib as kt
        >>> print(kt.metrics.standard_error(0.75, 20, 10).round(3))
        0.09
    """
    q1, q2 = area / (2 - area), 2 * area**2 / (1 + area)
    variance = area * (1 - area) + (right - 1) * (q1 - area**2) + (wrong - 1) * (q2 - area**2)
    return np.sqrt(np.maximum(variance, 0) / (right * wrong))


def z_scores(one: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    """For each student, the Z of the difference between two models' A′.

    Args:
        one: A table from `a_prime`.
        other: Another, of the same students. It is subtracted.

    Returns:
        A Z by student. It is 0 where they are equal, and NaN where they differ and both errors are 0 (A′ of 0 against
        1).

    Example:
        >>> import ktlib as kt
        >>> correct, student = [0, 1, 0, 1], ["al"] * 4
        >>> one, other = (kt.metrics.a_prime(correct, score, student) for score in ([1, 2, 3, 4], [1, 1, 1, 1]))
        >>> kt.metrics.z_scores(one, other).round(2).to_dict()
        {'al': 0.59}
    """
    difference, error = one["a_prime"] - other["a_prime"], np.hypot(one["se"], other["se"])
    return (difference / error.where(error > 0)).mask(difference == 0, 0.0)


def stouffer(z: ArrayLike) -> float:
    """Stouffer's combination of independent tests.

    Args:
        z: Their Zs. NaN is skipped.

    Returns:
        The sum of the Zs over the root of their number, or NaN if there are none.

    Example:
        >>> import ktlib as kt
        >>> kt.metrics.stouffer([1, 1, 2, 2])
        3.0
    """
    kept = pd.Series(z, dtype=float).dropna()
    return float(kept.sum() / np.sqrt(len(kept))) if len(kept) else float("nan")
