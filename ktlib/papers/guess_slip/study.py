"""The tables of the paper's sections 3 to 6, and the whole study in one call."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ktlib.logs.log import Log
from ktlib.logs.skills import SKILL_SEPARATOR
from ktlib.models.bkt import contextual
from ktlib.models.bkt.contextual import ContextualBKT
from ktlib.models.bkt.fit import BKTFit
from ktlib.models.bkt.model import BKT
from ktlib.papers.claims import AS_PRINTED
from ktlib.papers.guess_slip.fitting import Control
from ktlib.papers.guess_slip.scoring import score, split

DIRICHLET, CONTEXTUAL, TRUNC = PAPERS_MODELS = ("Dirichlet", "Contextual", "Contextual-Trunc")
CONTROL_A, CONTROL_B, DIRECT = "Control (a)", "Control (b)", "Direct"
COMPARISONS = (
    *((CONTEXTUAL, DIRICHLET), (TRUNC, DIRICHLET), (TRUNC, CONTEXTUAL)),
    *((CONTROL_A, DIRICHLET), (TRUNC, CONTROL_A), (TRUNC, CONTROL_B), (DIRECT, DIRICHLET), (DIRECT, TRUNC)),
)
SKILL_MEAN, BOUNDED = "Skill mean", "Bounded"
MORE_COMPARISONS = (
    *((SKILL_MEAN, DIRICHLET), (BOUNDED, DIRICHLET)),
    *((TRUNC, SKILL_MEAN), (TRUNC, BOUNDED), (DIRECT, BOUNDED)),
)
KNOWN_REFIT = "refit to P(known)"
OBJECTIVES = {AS_PRINTED: "right", KNOWN_REFIT: "known"}  # of the refit, by reading


def guess_slip_study(
    log: Log,
    cutoffs: tuple[float, float] = (0.1, 0.9),
    folds: int = 5,
    seed: int = 0,
    *,
    sweep: Sequence[float] = (0.01, 0.05, 0.1, 0.2, 0.3),
    mastery: float = 0.95,
    bootstrap: int = 200,
) -> dict[str, pd.DataFrame]:
    """Baker, Corbett and Aleven's comparison: each student's A′ of `known_before`, in-sample and held out.

    The models are the paper's three, two controls, and "Direct", which is `BKT(context=True)`. Both controls refit
    L0 and T under one guess and one slip: (a) the Dirichlet values averaged over the training actions, and (b)
    Contextual-Trunc's mean predictions. Held out, everything is learned from the training students.

    Args:
        log: The answers.
        cutoffs: Contextual-Trunc trains on the actions whose P(known) lies strictly between these.
        folds: The number of folds of students.
        seed: Seeds the folds and the bootstrap.
        sweep: Other cut-offs to try. Each c stands for c and 1 − c, and is left out if it leaves nothing to train on.
        mastery: The P(known) at which a skill counts as mastered.
        bootstrap: The number of samples of students, for the 95% intervals.

    Returns:
        Six tables. "a_prime" is Table 2, with intervals, mean guess and slip, and rates of mastery. "a_prime_tests"
        has the differences between models, with Stouffer's Z. "cutoffs_tried" is the sweep. "labels" has the mean
        labels by P(known), "training" the counts of parameters and training actions, and "regressions" the weights.

    Example:
        >>> import ktlib as kt
        >>> tables = kt.guess_slip_study(kt.simulate.tutor("Geometry", scale=0.1), folds=2, sweep=[])
        >>> tables["a_prime"].pivot(index="model", columns="split", values="a_prime").shape
        (6, 2)
    """
    models = papers_models(cutoffs)
    models |= {CONTROL_A: Control(models[DIRICHLET]), CONTROL_B: Control(models[TRUNC]), DIRECT: BKT(context=True)}
    swept = {cut: ContextualBKT((cut, 1 - cut)) for cut in sweep}
    scores = score({**models, **swept}, log, split(log, folds, seed), mastery, optional=sweep)
    areas = scores.a_prime(bootstrap, seed)
    return {
        "labels": mean_labels(contextual.label(scores.fits[DIRICHLET], log)),
        "training": training(scores.fits),
        "regressions": regressions(scores.fits, CONTEXTUAL, TRUNC, DIRECT),
        "a_prime": areas[areas["model"].isin(models)].astype({"model": "str"}).reset_index(drop=True),
        "a_prime_tests": scores.tests(COMPARISONS, bootstrap, seed),
        "cutoffs_tried": by_cutoff(areas, sweep),
    }


def papers_models(cutoffs: Sequence[float]) -> dict[str, Any]:
    """The three models of the paper's Table 2."""
    return {DIRICHLET: contextual.DIRICHLET, CONTEXTUAL: ContextualBKT(None), TRUNC: ContextualBKT(cutoffs)}  # type: ignore[arg-type]


def under_each_reading(models: Callable[[str], Mapping[Any, Any]]) -> dict[tuple[str, Any], Any]:
    """The models that a function gives for each objective of the refit, keyed by reading and name."""
    return {
        (reading, name): model for reading, objective in OBJECTIVES.items() for name, model in models(objective).items()
    }


def baseline_faults(dirichlet: BKTFit) -> pd.DataFrame:
    """One row about a Dirichlet fit: its mean slip over skills, and two things that weaken it as a baseline."""
    skills = dirichlet.skills
    row = {
        "mean_slip_by_skill": skills["slip"].mean(),
        "skills": len(skills),
        "combined_skills": sum(SKILL_SEPARATOR in name for name in skills.index),
        "degenerate_share": np.average(skills["degenerate"], weights=skills["answers"]),
    }
    return pd.DataFrame([row])


def mean_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """The number and the mean of each kind of label, in each tenth of P(known)."""
    tenths = labels[["guess", "slip"]].groupby((np.minimum(labels["known_before"] * 10, 9).astype(int) + 0.5) / 10)
    table = pd.concat({"actions": tenths.count().stack(), "mean": tenths.mean().stack()}, axis=1)
    return table.rename_axis(["known_before", "label"]).reset_index()


def training(fits: Mapping[str, Any]) -> pd.DataFrame:
    """The size of each of the paper's models, and of its training set."""
    rows = [
        {"model": name, "skills": len(fit.skills), "parameters": fit.n_parameters}
        | {"mean_slip_by_skill": fit.skills["slip"].mean() if name == DIRICHLET else np.nan}
        | {"converged": fit.converged, **getattr(fit, "counts", {})}
        for name, fit in fits.items()
        if name in PAPERS_MODELS
    ]
    return pd.DataFrame(rows)


def regressions(fits: Mapping[str, Any], *names: str) -> pd.DataFrame:
    """The weights of some fits, with a row for each model and feature."""
    return pd.concat({name: fits[name].weights for name in names}, names=["model"]).reset_index()


def by_cutoff(areas: pd.DataFrame, sweep: Sequence[float]) -> pd.DataFrame:
    """The rows of `Scores.a_prime` for the models that are named by a cut-off. Contextual stands at 0."""
    rows = areas.assign(cutoff=areas["model"].map({CONTEXTUAL: 0.0} | {cut: cut for cut in sweep}))
    return rows.dropna(subset="cutoff", ignore_index=True)[["cutoff", "split", "a_prime", "low", "high", "mean_slip"]]


def weights_by_log(table: pd.DataFrame, target: str) -> pd.DataFrame:
    """One regression's weights as text. A dot marks a feature that was dropped, and a blank one that a log lacks."""
    rows = table.reindex(columns=["log", "feature", f"{target} weight"])
    cells = [("·" if np.isnan(weight) else f"{weight:.3f}".replace("-", "−")) for weight in rows[f"{target} weight"]]
    return rows.assign(cell=cells).pivot_table("cell", "feature", "log", aggfunc="first", sort=False)


def printed() -> pd.DataFrame:
    """The paper's own numbers, with a row for each tutor: Tables 1 and 2, and Stouffer's Zs."""
    return pd.read_csv(Path(__file__).with_name("printed.csv"), index_col="log").rename(index="{} (paper)".format)
