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
    """The share of answers whose prediction is 0.5 or more from the outcome."""
    return _mean("0-1 loss", correct, p, weights)


def l1_loss(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean of |p - outcome|: the first paper's prediction error. It rewards overconfidence."""
    return _mean("L1 loss", correct, p, weights)


def log_loss(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean negative log-probability of the outcomes."""
    return _mean("log loss", correct, p, weights)


def brier(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean of (p - outcome) squared."""
    return _mean("Brier score", correct, p, weights)


def rmse(correct: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The root of the Brier score."""
    return brier(correct, p, weights) ** 0.5


def aic(loglik: float, parameters: float) -> float:
    """Akaike's criterion. Lower is better."""
    return 2 * parameters - 2 * loglik


def bic(loglik: float, parameters: float, answers: int) -> float:
    """Schwarz's criterion, with each answer as one observation. Lower is better."""
    return float(np.log(answers)) * parameters - 2 * loglik
