"""The first paper's main claims. They are judged at tuned decays, so no grid limits them, and under each reading."""

import pandas as pd

from ktlib.errors import Unsupported
from ktlib.papers.claims import Claims, Finding
from ktlib.papers.recency.claims.decays import beats
from ktlib.papers.recency.tuned import DECAYED, WHOLE_HISTORY

CLAIMS = Claims()
UNSURE = "An estimate outside, with an interval that reaches inside, decides nothing; nor does one wider than 0.5."


def _fits(tuned: pd.DataFrame, *models: str) -> pd.DataFrame:
    fits = tuned.set_index("model").loc[list(models)]
    if not fits["converged"].all():
        raise Unsupported(f"A fit of {fits['converged'].idxmin()} did not converge.")
    return fits


def _peaks(tuned: pd.DataFrame, *models: str) -> pd.DataFrame:
    """Fits that can be taken for each model's best.

    With ghosts in F and equal decays, F nearly mirrors R or S. The likelihood has a sharp ridge there, on which the
    climb can stall and the intervals mean little.
    """
    fits = _fits(tuned, *models)
    on_ridge = (fits["reading"] == "ghosts in F") & ((fits["success_decay"] - fits["failure_decay"]).abs() < 0.05)
    if on_ridge.any():
        raise Unsupported(f"The decays of {on_ridge.idxmax()} nearly meet, and its best fit cannot be placed there.")
    return fits


def _decay_within(fit: pd.Series, outcome: str, least: float, most: float) -> tuple[str, bool | None]:
    """A tuned decay with its interval, and whether it is in a range. None if the interval cannot tell."""
    decay, low, high = fit[[f"{outcome}_decay", f"{outcome}_low", f"{outcome}_high"]]
    found = f"{decay:.2f} ({low:.2f}, {high:.2f})"
    if high < least or low > most:
        return found, False
    return found, True if least <= decay <= most and high - low <= 0.5 else None


@CLAIMS.add(
    "4.2",
    "Recent practice predicts better than the whole history",
    "the best models of Figures 2 to 5 all beat PFA and AFM",
    "The best decayed model's AIC, with its tuned decays counted, is over 2 below both classic PFA's and AFM's.",
    tables=["tuned_models"],
)
def recency_beats_history(tuned_models: pd.DataFrame) -> Finding:
    return beats(_fits(tuned_models, *DECAYED)["aic"].min(), *_fits(tuned_models, *WHOLE_HISTORY)["aic"])


@CLAIMS.add(
    "4.2",
    "R-PFA predicts new students better than classic PFA",
    "shown by AIC on its log, and on held-out students in its simulation",
    "At the paper's decays, the 95% interval of its held-out log loss less classic PFA's is below zero.",
    tables=["recency_gain"],
)
def recency_helps_new_students(recency_gain: pd.DataFrame) -> Finding:
    difference, low, high, converged = recency_gain[["difference", "low", "high", "converged"]].iloc[0]
    found = f"{difference:+.4f} ({low:+.4f}, {high:+.4f})"
    if not converged:
        raise Unsupported("A fold's fit did not converge.")
    if low <= 0 <= high:
        raise Unsupported(f"The interval includes zero: {found}.")
    return found, high < 0


@CLAIMS.add(
    "4.2",
    "A share of recent successes, R, predicts better than a count of them, S",
    "Figures 2, 4 and 5",
    "With each model's decays tuned, R-PFA's AIC is over 2 below PFA's.",
    tables=["tuned_models"],
)
def share_beats_count(tuned_models: pd.DataFrame) -> Finding:
    return beats(*_peaks(tuned_models, "R-PFA", "PFA")["aic"])


@CLAIMS.add(
    "4.2",
    "The best model of all is an R-PFA",
    "R-PFA(0.7, 0.1)",
    "With each model's decays tuned, R-PFA's AIC is over 2 below those of AFM, PFA, classic PFA and R-AFM.",
    tables=["tuned_models"],
)
def rpfa_is_best(tuned_models: pd.DataFrame) -> Finding:
    aic = _peaks(tuned_models, *WHOLE_HISTORY, *DECAYED)["aic"]
    rivals = aic.drop("R-PFA")
    found, holds = beats(aic["R-PFA"], *rivals)
    return f"{found} than {rivals.idxmin()}'s", holds


@CLAIMS.add(
    "4.2",
    "The smallest failure decay is best",
    "0.1, for PFA and R-PFA",
    "For both, the tuned failure decay rounds to 0.1 or less. " + UNSURE,
    tables=["tuned_models"],
)
def smallest_failure_decay(tuned_models: pd.DataFrame) -> Finding:
    fits = _peaks(tuned_models, "PFA", "R-PFA")
    decays = {model: _decay_within(fits.loc[model], "failure", 0, 0.15) for model in fits.index}
    found = ", ".join(f"{text} for {model}" for model, (text, _) in decays.items())
    small = [within for _, within in decays.values()]
    if None in small and False not in small:
        raise Unsupported(f"The intervals cannot tell: {found}.")
    return found, all(small)


@CLAIMS.add(
    "6",
    "The best success decay is from 0.6 to 0.8",
    "0.7",
    "R-PFA's tuned success decay rounds to 0.6, 0.7 or 0.8. " + UNSURE,
    tables=["tuned_models"],
)
def success_decay_is_stable(tuned_models: pd.DataFrame) -> Finding:
    found, within = _decay_within(_peaks(tuned_models, "R-PFA").iloc[0], "success", 0.55, 0.85)
    if within is None:
        raise Unsupported(f"The interval cannot tell: {found}.")
    return found, within
