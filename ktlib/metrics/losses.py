"""Losses and information criteria. Each loss is a mean over answers, weighted if weights are given."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ktlib.errors import LogError


def checked(correct: ArrayLike, p: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    correct, p = np.asarray(correct), np.asarray(p, float)
    if correct.shape != p.shape or correct.ndim != 1 or not len(p):
        raise LogError(f"Give one prediction for each outcome, not {p.size} for {correct.size}.")
    if not ((correct == 0) | (correct == 1)).all() or np.isnan(p).any():
        raise LogError("Outcomes must be 0 or 1, and predictions must not be NaN.")
    return correct, p


def errors(correct: ArrayLike, p: ArrayLike) -> np.ndarray:
    """|p - outcome| for each answer. Every loss is a function of it."""
    correct, p = checked(correct, p)
    if p.min() < 0 or p.max() > 1:
        raise LogError("Predictions must be probabilities, from 0 to 1.")
    return np.abs(p - correct)


LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "0-1 loss": lambda error: error >= 0.5,  # as printed: a prediction of exactly 0.5 always loses
    "L1 loss": lambda error: error,
    "log loss": lambda error: -np.log(np.maximum(1 - error, 1e-15)),
    "Brier score": np.square,
}


def _mean(loss: str, correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None) -> float:
    return float(np.average(LOSSES[loss](errors(correct, p)), weights=None if weights is None else np.asarray(weights)))


def zero_one_loss(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The share of answers whose prediction is 0.5 or more from the outcome.

    Args:
        correct: The outcomes, 0 or 1.
        p: For each, the predicted chance that it is 1.
        weights: How much each counts. The default is equally.

    Returns:
        The loss. Lower is better.

    Example:
        >>> import ktlib as kt
        >>> round(kt.metrics.zero_one_loss([1, 0], [0.8, 0.6]), 3)
        0.5
    """
    return _mean("0-1 loss", correct, p, weights)


def l1_loss(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean of `|p - outcome|`: the first paper's prediction error. It rewards overconfidence.

    Args:
        correct: The outcomes, 0 or 1.
        p: For each, the predicted chance that it is 1.
        weights: How much each counts. The default is equally.

    Returns:
        The loss. Lower is better.

    Example:
        >>> import ktlib as kt
        >>> round(kt.metrics.l1_loss([1, 0], [0.8, 0.6]), 3)
        0.4
    """
    return _mean("L1 loss", correct, p, weights)


def log_loss(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean negative log-probability of the outcomes.

    Args:
        correct: The outcomes, 0 or 1.
        p: For each, the predicted chance that it is 1.
        weights: How much each counts. The default is equally.

    Returns:
        The loss. Lower is better.

    Example:
        >>> import ktlib as kt
        >>> round(kt.metrics.log_loss([1, 0], [0.8, 0.6]), 3)
        0.57
    """
    return _mean("log loss", correct, p, weights)


def brier(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean of (p - outcome) squared.

    Args:
        correct: The outcomes, 0 or 1.
        p: For each, the predicted chance that it is 1.
        weights: How much each counts. The default is equally.

    Returns:
        The loss. Lower is better.

    Example:
        >>> import ktlib as kt
        >>> round(kt.metrics.brier([1, 0], [0.8, 0.6]), 3)
        0.2
    """
    return _mean("Brier score", correct, p, weights)


def rmse(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The root of the Brier score.

    Args:
        correct: The outcomes, 0 or 1.
        p: For each, the predicted chance that it is 1.
        weights: How much each counts. The default is equally.

    Returns:
        The loss. Lower is better.

    Example:
        >>> import ktlib as kt
        >>> round(kt.metrics.rmse([1, 0], [0.8, 0.6]), 3)
        0.447
    """
    return brier(correct, p, weights) ** 0.5


def aic(loglik: float, parameters: float) -> float:
    """Akaike's criterion. Lower is better.

    Args:
        loglik: A fit's log-likelihood.
        parameters: The number that it estimated.

    Returns:
        Twice the parameters, less twice the log-likelihood.

    Example:
        >>> import ktlib as kt
        >>> kt.metrics.aic(-100.0, 4)
        208.0
    """
    return 2 * parameters - 2 * loglik


def bic(loglik: float, parameters: float, answers: int) -> float:
    """Schwarz's criterion, with each answer as one observation. Lower is better.

    Args:
        loglik: A fit's log-likelihood.
        parameters: The number that it estimated.
        answers: The number that it was fitted to.

    Returns:
        The parameters times the logarithm of the answers, less twice the log-likelihood.

    Example:
        >>> import ktlib as kt
        >>> round(kt.metrics.bic(-100.0, 4, 150), 1)
        220.0
    """
    return float(np.log(answers)) * parameters - 2 * loglik
