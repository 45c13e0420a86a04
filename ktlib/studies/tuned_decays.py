"""R-PFA's decays, tuned continuously."""

import pandas as pd

from ktlib.logs.log import Log
from ktlib.models.logistic.models import RPFA


def tuned_decays(log: Log, ghosts: int = 3) -> pd.DataFrame:
    """The two decays with their 95% intervals, and the log-likelihood that they reach."""
    fit = RPFA(ghosts=ghosts, tune_decays=True).fit(log)
    assert fit.decays is not None
    return fit.decays.reset_index().assign(term=["success", "failure"], loglik=fit.loglik, converged=fit.converged)
