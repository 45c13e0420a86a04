"""The second paper's baselines, and their two troubles: degeneracy and identifiability (its section 2)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ktlib.logs.log import Log
from ktlib.metrics.losses import LOSSES, errors
from ktlib.models.bkt.model import BKT
from ktlib.papers.guess_slip.profile import guess_profile
from ktlib.parallel import run_jobs

PLAUSIBLE = 1.92  # half the 95% point of chi-squared with one degree of freedom


def baselines(models: Mapping[str, BKT], log: Log, guesses: Sequence[float]) -> dict[str, pd.DataFrame]:
    """Each skill under each model; and its best log-likelihood with guess held at each of several values.

    `guess_range` is the span of the guesses that a likelihood-ratio test at 5% cannot reject. The first model must
    be the unbounded one, since the test is against it.
    """

    def by_skill(model: BKT) -> pd.DataFrame:
        fit = model.fit(log)
        loss = LOSSES["log loss"](errors(log.correct, fit.predict(log)["p_correct"]))
        return fit.skills.assign(loglik=-np.bincount(log.codes("skill"), loss))

    tables = run_jobs(by_skill, models.values(), "BKT baselines")
    fits = pd.concat(dict(zip(models, tables, strict=True)), names=["model"]).reset_index()
    profile = guess_profile(log, guesses).join(tables[0]["answers"], on="skill")
    best = pd.concat([tables[0].reset_index(), profile]).groupby("skill")["loglik"].max()
    profile["shortfall"] = best[profile["skill"]].to_numpy() - profile["loglik"]
    plausible = profile[profile["shortfall"] <= PLAUSIBLE].groupby("skill")["guess"]
    span = (plausible.max() - plausible.min()).reindex(fits["skill"], fill_value=0.0).round(6)
    largest = tables[0]["answers"].sort_values(ascending=False, kind="stable").index
    shown = largest[np.unique(np.linspace(0, (~tables[0]["thin"]).sum(), 5, endpoint=False).astype(int))]
    columns = ["skill", "answers", "initial", "learn", "guess", "slip", "shortfall"]
    return {
        "baselines": fits.assign(guess_range=span.to_numpy()),
        "guess_profile": profile.loc[profile["skill"].isin(shown), columns].reset_index(drop=True),
    }
