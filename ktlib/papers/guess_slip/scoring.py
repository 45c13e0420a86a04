"""The paper's score, each student's A′ of P(known), for any models: in-sample and held out."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ktlib.errors import LogError, Unsupported
from ktlib.logs.log import Log
from ktlib.metrics.losses import log_loss
from ktlib.metrics.ranking import a_prime, stouffer, z_scores
from ktlib.metrics.resampling import bootstrap_weights, interval, student_folds
from ktlib.models.bkt.contextual import DIRICHLET, ContextualFit
from ktlib.models.bkt.fit import BKTFit
from ktlib.papers.guess_slip.fitting import Models, fit_all
from ktlib.parallel import run_jobs

NO_FOLD = -1  # holding it out leaves the whole log to train on


class Folds(NamedTuple):
    """Each answer's fold, and the Dirichlet fit with each fold held out. Every comparison on a log starts here."""

    fold: np.ndarray
    dirichlet: dict[int, BKTFit]


class Scored(NamedTuple):
    """One model on some students: a row for each student, and a row of each rate's numerator and denominator."""

    students: pd.DataFrame
    rates: pd.DataFrame


@dataclass(frozen=True)
class Scores:
    """Each model's scores, "in-sample" and "held-out", and its fit to the whole log."""

    splits: dict[str, dict[Any, Scored]]
    fits: dict[Any, Any]

    def a_prime(self, bootstrap: int = 200, seed: int = 0) -> pd.DataFrame:
        """A row for each split and model: the mean A′ with its 95% interval, and what BKT's own parameters did."""
        rows = []
        for split, scores in self.splits.items():
            for name, (students, rates) in scores.items():
                area, totals = students["a_prime"].dropna(), rates.groupby(level=0, sort=False).sum()
                rows.append(
                    {"model": name, "split": split, **_mean(area, "a_prime", bootstrap, seed)}
                    | {"students": len(area), "skipped": len(students) - len(area)}
                    | {"a_prime_own_p": students["own_p"].mean(), **(totals["part"] / totals["whole"])}
                )
        return pd.DataFrame(rows)

    def tests(self, pairs: Iterable[tuple[Any, Any]], bootstrap: int = 200, seed: int = 0) -> pd.DataFrame:
        """For each split and pair of models: the difference in mean A′, its 95% interval, and Stouffer's Z."""
        rows, pairs = [], list(pairs)
        for split, scores in self.splits.items():
            for model, against in pairs:
                one, other = scores[model].students, scores[against].students
                gap = _mean((one["a_prime"] - other["a_prime"]).dropna(), "difference", bootstrap, seed)
                z = stouffer(z_scores(one, other))
                rows.append({"model": model, "against": against, "split": split, **gap, "z": z, "p": 2 * ndtr(-abs(z))})
        return pd.DataFrame(rows)


def split(log: Log, folds: int = 5, seed: int = 0) -> Folds:
    """Deal the students into folds, and fit the Dirichlet model to the whole log and without each fold."""
    fold = student_folds(log, folds, seed)
    numbers = range(NO_FOLD, fold.max() + 1)
    fits = run_jobs(lambda number: DIRICHLET.fit(_parts(log, fold, number)[0]), numbers, "Dirichlet models")
    return Folds(fold, dict(zip(numbers, fits, strict=True)))


def score(models: Models, log: Log, folds: Folds, mastery: float = 0.95, optional: Collection = ()) -> Scores:
    """Fit and score each model on the whole log, and then on each fold with everything learned from the others.

    Args:
        models: By name, anything whose `fit(log).predict(log)` gives `known_before`.
        log: The answers.
        folds: What `split` gives for this log.
        mastery: The P(known) at which a skill counts as mastered.
        optional: The names of models to leave out where the log cannot support them.

    Returns:
        The scores, whose `a_prime` and `tests` make the tables.
    """

    def one(number: int) -> tuple[dict[Any, Scored], dict[Any, Any]]:
        train, test = _parts(log, folds.fold, number)
        fits = fit_all(models, train, folds.dirichlet[number], optional)
        distinct = {id(fit): fit for fit in fits.values()}
        features = cache(lambda context: context.features(test))
        scored = {key: _score(fit, test, features, mastery) for key, fit in distinct.items()}
        return {name: scored[id(fit)] for name, fit in fits.items()}, fits

    (in_sample, fits), *held = run_jobs(one, folds.dirichlet, "Contextual models")
    held_out = {
        name: Scored(
            pd.concat(scores[name].students for scores, _ in held).sort_index(),
            pd.concat(scores[name].rates for scores, _ in held),
        )
        for name in in_sample
        if all(name in scores for scores, _ in held)
    }
    return Scores({"in-sample": in_sample, "held-out": held_out}, fits)


def _parts(log: Log, fold: np.ndarray, number: int) -> tuple[Log, Log]:
    """The answers to train on, and those to score."""
    return (log, log) if number == NO_FOLD else (log.subset(fold != number), log.subset(fold == number))


def _mean(values: pd.Series, name: str, bootstrap: int, seed: int) -> dict[str, float]:
    if len(values) < 2:
        raise Unsupported("A' needs at least two students with both right and wrong answers.")
    means = values.to_numpy() @ bootstrap_weights(len(values), bootstrap, seed) / len(values)
    return dict(zip((name, "low", "high"), (means[0], *interval(means[1:])), strict=True))


def _score(fit: Any, log: Log, features: Callable[[Any], np.ndarray], mastery: float) -> Scored:
    """A model with one guess and one slip for each answer also gets the rates, and the A′ of P(right) under those."""
    student, runs = log.labels("student"), log.sequences
    if not isinstance(fit, BKTFit) or fit.student_sd or fit.q_matrix:
        if "known_before" not in (predicted := fit.predict(log)):
            raise LogError(f"A′ is of P(known), and the predictions of a {type(fit).__name__} have no known_before.")
        students = a_prime(log.correct, predicted["known_before"], student).assign(own_p=np.nan)
        return Scored(students, pd.DataFrame(columns=["part", "whole"]))

    traced = fit.trace_with(log, features(fit.context)) if isinstance(fit, ContextualFit) else fit.trace(log)
    (known, unknown), (_, _, guess, slip, _) = traced.before(), traced.parameters
    reached = np.flatnonzero(traced.after()[runs.rows] >= mastery)
    pair, first = np.unique(np.searchsorted(runs.starts, reached, side="right") - 1, return_index=True)
    mastered, n = known >= mastery, len(log)
    rates = {
        "log_loss": (n * log_loss(log.correct, np.minimum(fit.p_correct(known, unknown, guess, slip), 1)), n),
        "mean_guess": (guess.sum(), n),
        "mean_slip": (slip.sum(), n),
        "share_inverted": ((guess + slip > 1).sum(), n),
        "share_mastered": (len(pair), runs.first.sum()),
        "answers_to_mastery": ((reached[first] - runs.starts[pair] + 1).sum(), len(pair)),
        "share_after_mastery": (mastered.sum(), n),
        "errors_after_mastery": ((log.correct[mastered] == 0).sum(), mastered.sum()),
    }
    own_p = a_prime(log.correct, known * (1 - slip) + unknown * guess, student)["a_prime"]
    students = a_prime(log.correct, known, student).assign(own_p=own_p)
    return Scored(students, pd.DataFrame(rates, ["part", "whole"], dtype=float).T)
