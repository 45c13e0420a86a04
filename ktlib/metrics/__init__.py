"""Measures of fit, as pure functions of outcomes and predictions."""

from ktlib.metrics.losses import aic, bic, brier, l1_loss, log_loss, rmse, zero_one_loss
from ktlib.metrics.ranking import a_prime, auc, standard_error, stouffer, z_scores
from ktlib.metrics.resampling import student_folds

__all__ = [
    "a_prime",
    "aic",
    "auc",
    "bic",
    "brier",
    "l1_loss",
    "log_loss",
    "rmse",
    "standard_error",
    "stouffer",
    "student_folds",
    "z_scores",
    "zero_one_loss",
]
