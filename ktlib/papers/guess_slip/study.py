"""The second paper's comparison (its sections 3 to 6), in-sample and held out, with controls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ktlib.errors import Unsupported
from ktlib.logs.log import Log
from ktlib.metrics.losses import log_loss
from ktlib.metrics.ranking import a_prime, stouffer, z_scores
from ktlib.metrics.resampling import bootstrap_weights, interval, student_folds
from ktlib.models.bkt.contextual import ContextualBKT, Labelled
from ktlib.models.bkt.fit import BKTFit
from ktlib.models.bkt.model import BKT
from ktlib.parallel import run_jobs

DIRICHLET, CONTEXTUAL, TRUNC = PAPERS_MODELS = ("Dirichlet", "Contextual", "Contextual-Trunc")
CONTROL_A, CONTROL_B, DIRECT = "Control (a)", "Control (b)", "Direct"
MODELS = (*PAPERS_MODELS, CONTROL_A, CONTROL_B, DIRECT)
COMPARISONS = (
    *((CONTEXTUAL, DIRICHLET), (TRUNC, DIRICHLET), (TRUNC, CONTEXTUAL)),
    *((CONTROL_A, DIRICHLET), (TRUNC, CONTROL_A), (TRUNC, CONTROL_B), (DIRECT, DIRICHLET), (DIRECT, TRUNC)),
)
SWEEP = (0.01, 0.05, 0.1, 0.2, 0.3)  # each c stands for the cut-offs c and 1 - c


class _Scored(NamedTuple):
    """One model on some students. The tables are `a_prime`'s."""

    known: pd.DataFrame
    own_p: pd.DataFrame  # P(right) under the action's own guess and slip, which leaks in the paper's models
    totals: dict[str, float]


def guess_slip_study(
    log: Log,
    cutoffs: tuple[float, float] = (0.1, 0.9),
    folds: int = 5,
    seed: int = 0,
    *,
    sweep: Sequence[float] = SWEEP,
    mastery: float = 0.95,
    bootstrap: int = 200,
) -> dict[str, pd.DataFrame]:
    """A' of `known_before` for the paper's three models, two controls, and the model fitted by likelihood.

    Both controls refit L0 and T under one guess and one slip: (a) the Dirichlet values averaged over the
    training actions, and (b) Contextual-Trunc's mean predictions. Held out, everything is learned from the
    training students.
    """
    fold = student_folds(log, folds, seed)
    truncations = {CONTEXTUAL: None, TRUNC: tuple(cutoffs)} | {cut: (cut, 1 - cut) for cut in sweep}

    def one(number: int) -> tuple[dict[object, _Scored], dict[str, pd.DataFrame]]:
        train, test = (log, log) if number < 0 else (log.subset(fold != number), log.subset(fold == number))
        labelled = Labelled(train)
        fits = _fits(labelled, truncations)
        distinct = {id(fit): fit for fit in fits.values()}
        scored = {key: _score(fit, test, mastery) for key, fit in distinct.items()}
        return {name: scored[id(fit)] for name, fit in fits.items()}, _details(labelled, fits) if number < 0 else {}

    (in_sample, details), *held = run_jobs(one, range(-1, fold.max() + 1), "Contextual models")
    shared = [name for name in in_sample if all(name in scores for scores, _ in held)]
    splits = {
        "in-sample": in_sample,
        "held-out": {name: _pool([scores[name] for scores, _ in held]) for name in shared},
    }
    students = in_sample[DIRICHLET].known.dropna().index
    if len(students) < 2:
        raise Unsupported("A' needs at least two students with both right and wrong answers.")
    weights = bootstrap_weights(len(students), bootstrap, seed)

    def mean(values: pd.Series) -> tuple[float, float, float]:
        means = values[students].to_numpy() @ weights / len(students)
        return means[0], *interval(means[1:])

    rows, tests = [], []
    for split, scores in splits.items():
        for name, (known, own_p, totals) in scores.items():
            area = dict(zip(("a_prime", "low", "high"), mean(known["a_prime"]), strict=True))
            sizes = {"students": len(students), "skipped": len(known) - len(students)}
            rows.append(
                {"model": name, "split": split, **area, **sizes, "a_prime_own_p": own_p["a_prime"].mean()}
                | _rates(totals)
            )
        for first, second in COMPARISONS:
            one_table, other = scores[first].known, scores[second].known
            z = stouffer(z_scores(one_table, other))
            tests.append((first, second, split, *mean(one_table["a_prime"] - other["a_prime"]), z, 2 * ndtr(-abs(z))))
    table = pd.DataFrame(rows)
    swept = table[~table["model"].isin([name for name in MODELS if name != CONTEXTUAL])]
    swept = swept.assign(model=swept["model"].replace(CONTEXTUAL, 0.0).astype(float)).rename(
        columns={"model": "cutoff"}
    )
    return details | {
        "a_prime": table[table["model"].isin(MODELS)].astype({"model": "str"}).reset_index(drop=True),
        "a_prime_tests": pd.DataFrame(
            tests, columns=["model", "against", "split", "difference", "low", "high", "z", "p"]
        ),
        "cutoffs_tried": swept[["cutoff", "split", "a_prime", "low", "high", "mean_slip"]].reset_index(drop=True),
    }


def _fits(labelled: Labelled, truncations: dict) -> dict[object, BKTFit]:
    fits: dict[object, BKTFit] = {DIRICHLET: labelled.dirichlet}
    by_cutoffs: dict[object, BKTFit] = {}
    for name, truncate in truncations.items():
        try:
            fits[name] = by_cutoffs[truncate] = by_cutoffs.get(truncate) or labelled.fit(ContextualBKT(truncate))
        except Unsupported:
            if name in MODELS:  # a point of the sweep that leaves no actions is simply left out
                raise
    skills, trunc = labelled.dirichlet.skills, fits[TRUNC].population
    fits[CONTROL_A] = labelled.control(*np.average(skills[["guess", "slip"]], axis=0, weights=skills["answers"]))
    fits[CONTROL_B] = labelled.control(trunc["guess"], trunc["slip"])
    fits[DIRECT] = BKT(context=True).fit(labelled.log)
    return fits


def _score(fit: BKTFit, log: Log, mastery: float) -> _Scored:
    traced, student, runs = fit.trace(log), log.labels("student"), log.sequences
    (known, unknown), (_, _, guess, slip, _) = traced.before(), traced.parameters
    reached = np.flatnonzero(traced.after()[runs.rows] >= mastery)
    pair, first = np.unique(np.searchsorted(runs.starts, reached, side="right") - 1, return_index=True)
    mastered = known >= mastery
    totals = {
        "answers": len(log),
        "pairs": runs.first.sum(),
        "guess": guess.sum(),
        "slip": slip.sum(),
        "inverted": (guess + slip > 1).sum(),
        "loss": len(log) * log_loss(log.correct, np.minimum(fit.p_correct(known, unknown, guess, slip), 1)),
        "declared": len(pair),
        "answers_to_mastery": (reached[first] - runs.starts[pair] + 1).sum(),
        "after_mastery": mastered.sum(),
        "errors_after_mastery": (log.correct[mastered] == 0).sum(),
    }
    own_p = known * (1 - slip) + unknown * guess
    return _Scored(a_prime(log.correct, known, student), a_prime(log.correct, own_p, student), totals)


def _pool(parts: list[_Scored]) -> _Scored:
    known, own_p, totals = zip(*parts, strict=True)
    return _Scored(pd.concat(known).sort_index(), pd.concat(own_p).sort_index(), pd.DataFrame(totals).sum().to_dict())


def _rates(totals: dict[str, float]) -> dict[str, float]:
    ratios = {
        "log_loss": ("loss", "answers"),
        "mean_guess": ("guess", "answers"),
        "mean_slip": ("slip", "answers"),
        "share_inverted": ("inverted", "answers"),
        "share_mastered": ("declared", "pairs"),
        "answers_to_mastery": ("answers_to_mastery", "declared"),
        "share_after_mastery": ("after_mastery", "answers"),
        "errors_after_mastery": ("errors_after_mastery", "after_mastery"),
    }
    return {name: totals[part] / totals[whole] if totals[whole] else np.nan for name, (part, whole) in ratios.items()}


def _details(labelled: Labelled, fits: dict) -> dict[str, pd.DataFrame]:
    """What the fits on the whole log learned."""
    labels = pd.DataFrame(labelled.labels).groupby((np.minimum(labelled.known * 10, 9).astype(int) + 0.5) / 10)
    by_known = pd.concat({"actions": labels.count().stack(), "mean": labels.mean().stack()}, axis=1)
    skills = labelled.dirichlet.skills
    training = [
        {
            "model": name,
            "skills": len(skills),
            "parameters": fits[name].n_parameters,
            **getattr(fits[name], "counts", {}),
        }
        | {
            "mean_slip_by_skill": skills["slip"].mean() if name == DIRICHLET else np.nan,
            "converged": fits[name].converged,
        }
        for name in PAPERS_MODELS
    ]
    weights = pd.concat({name: fits[name].weights for name in (CONTEXTUAL, TRUNC, DIRECT)}, names=["model"])
    return {
        "labels": by_known.rename_axis(["known_before", "label"]).reset_index(),
        "training": pd.DataFrame(training),
        "regressions": weights.reset_index(),
    }
