"""The first paper's search over models and decays (its section 4.2)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ktlib.logs.log import Log
from ktlib.models.base import check_log
from ktlib.models.logistic.models import AFM, PFA, RAFM, RPFA, LogisticModel, ROnly, SOnly
from ktlib.parallel import run_jobs

DECAYS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
CROSSED = (0.5, 0.6, 0.7, 0.8)
FAMILIES = ("AFM", "PFA", "S-only", "R-only", "R-AFM", "R-PFA")
Point = tuple[str, float, float]  # family, success decay, failure decay


def grid_model(family: str, success: float, failure: float, ghosts: int = 3) -> LogisticModel:
    """The mixed model at one point of the grid."""
    makers = {
        "AFM": AFM,
        "PFA": lambda: PFA(success, failure),
        "S-only": lambda: SOnly(success),
        "R-only": lambda: ROnly(success, ghosts=ghosts),
        "R-AFM": lambda: RAFM(success, ghosts=ghosts),
        "R-PFA": lambda: RPFA(success, failure, ghosts=ghosts),
    }
    return makers[family]()  # type: ignore[operator]


def decay_grid(
    log: Log, decays: Sequence[float] = DECAYS, crossed: Sequence[float] = CROSSED, ghosts: int = 3
) -> pd.DataFrame:
    """Fit AFM; S-only, R-only and R-AFM at each decay; and PFA and R-PFA at equal decays, and with each
    `crossed` success decay against each failure decay. The defaults make 123 mixed models.
    """
    check_log(log)
    decays = sorted(set(decays))
    # A path visits neighbouring models, so that each fit starts from the last one's optimum.
    paths: list[list[Point]] = []
    for family in ("PFA", "R-PFA"):
        paths.append([(family, d, d) for d in decays if d not in crossed])
        paths += [[(family, success, d) for d in decays] for success in sorted(set(crossed))]
    paths += [[(family, d, np.nan) for d in decays] for family in ("R-AFM", "S-only", "R-only")]
    paths.append([("AFM", np.nan, np.nan)])

    def follow(path: list[Point]) -> list[tuple]:
        models = [grid_model(*point, ghosts) for point in path]
        estimator, rows = models[0].estimator(log), []
        for point, model in zip(path, models, strict=True):
            estimator.solve(model.all_terms)
            fit = estimator.result(model)
            rows.append((*point, fit.loglik, fit.n_parameters, fit.aic, fit.bic, fit.converged))
        return rows

    rows = [row for found in run_jobs(follow, filter(None, paths), "Decay grid") for row in found]
    columns = ["model", "success_decay", "failure_decay", "loglik", "parameters", "aic", "bic", "converged"]
    rows.sort(key=lambda row: (FAMILIES.index(row[0]), np.nan_to_num(row[1:3]).tolist()))
    return pd.DataFrame(rows, columns=columns)
