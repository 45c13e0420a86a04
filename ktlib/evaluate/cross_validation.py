"""Cross-validation by student, for any models, on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ktlib.checks import check_choice
from ktlib.evaluate.predictors import HeldOut, Models, by_name, held_out
from ktlib.logs.log import Log
from ktlib.metrics.losses import LOSSES, errors
from ktlib.metrics.ranking import a_prime, weighted_auc
from ktlib.metrics.resampling import bootstrap_weights, interval, student_folds
from ktlib.models.base import check_log
from ktlib.parallel import run_jobs

MEASURES = ("log_loss", "auc_pooled", "auc_per_student", "rmse", "zero_one_loss", "l1_loss")


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Each model's prediction of each answer, made by a fit that never saw that answer's student."""

    log: Log
    fold: np.ndarray
    p_correct: Mapping[str, np.ndarray]
    new_skill: Mapping[str, np.ndarray]
    converged: Mapping[str, bool]
    seed: int

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each model and answer."""
        keys = self.log.frame[["student", "skill", "correct", "source", "source_row"]].assign(fold=self.fold)
        tables = {name: keys.assign(p_correct=p, new_skill=self.new_skill[name]) for name, p in self.p_correct.items()}
        return pd.concat(tables, names=["model", None]).reset_index(level=0).reset_index(drop=True)

    def only(self, *models: str) -> "Scores":
        """The scores of some of the models."""
        return replace(self, p_correct={name: self.p_correct[name] for name in models})

    def summary(self) -> pd.DataFrame:
        """A row per model, best first. `new_skill` counts answers on a skill that their fold's training lacked."""
        everyone = np.ones((len(self.log.students), 1))
        rows = {
            name: {"sample": "held-out"}
            | {measure: values[0] for measure, values in self._measures(p, everyone).items()}
            | {"new_skill": int(self.new_skill[name].sum()), "converged": self.converged[name]}
            for name, p in self.p_correct.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model").sort_values("log_loss", kind="stable")

    def differences(self, baseline: str | None = None, draws: int = 200) -> pd.DataFrame:
        """Each model less the baseline (by default the first), with 95% intervals from a bootstrap over students.

        Both models are scored on the same resampled students. The models are not refitted.
        """
        baseline = next(iter(self.p_correct)) if baseline is None else baseline
        check_choice("baseline", baseline, list(self.p_correct))
        weights = bootstrap_weights(len(self.log.students), draws, self.seed).astype(float)
        found = run_jobs(lambda p: self._measures(p, weights), self.p_correct.values(), local=True)
        samples = dict(zip(self.p_correct, found, strict=True))
        rows = []
        for name, measures in samples.items():
            for measure, values in measures.items():
                gap = values - samples[baseline][measure]
                rows.append((name, baseline, measure, values[0], gap[0], *interval(gap[1:])))
        return pd.DataFrame(rows, columns=["model", "baseline", "measure", "value", "difference", "low", "high"])

    def with_intervals(self, draws: int = 200) -> pd.DataFrame:
        """The main measures, best model first, each with its gap to that model's and the gap's 95% interval."""
        summary = self.summary()
        gaps = self.differences(summary.index[0], draws).set_index(["measure", "model"])
        columns = {"sample": summary["sample"]}
        for measure in MEASURES[:4]:
            columns[measure] = summary[measure]
            columns[f"{measure}_gap"] = gaps.loc[measure, "difference"]
            columns |= {f"{measure}_gap_{end}": gaps.loc[measure, end] for end in ("low", "high")}
        return pd.DataFrame(columns, summary.index).join(summary[["new_skill", "converged"]])

    def calibration(self, bins: int = 10) -> pd.DataFrame:
        """Within equal bins of prediction: the answers, their mean prediction, and the share that were right."""
        tables = {}
        for name, p in self.p_correct.items():
            grouped = pd.DataFrame({"predicted": p, "observed": self.log.correct}).groupby(
                np.minimum(p * bins, bins - 1).astype(int)
            )
            tables[name] = grouped.mean().assign(answers=grouped.size())
        return pd.concat(tables, names=["model", "bin"]).reset_index()

    def _measures(self, p: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each measure under each column of student weights."""
        log, student = self.log, self.log.codes("student")
        error, answers = errors(log.correct, p), np.bincount(student) @ weights
        mean = {name: np.bincount(student, loss(error)) @ weights / answers for name, loss in LOSSES.items()}
        within = a_prime(log.correct, p, log.labels("student"))["a_prime"].to_numpy()
        with np.errstate(invalid="ignore"):
            per_student = np.nan_to_num(within) @ weights / (~np.isnan(within) @ weights)
        pooled = weighted_auc(log.correct, p, student, weights)
        values = (
            mean["log loss"],
            pooled,
            per_student,
            np.sqrt(mean["Brier score"]),
            mean["0-1 loss"],
            mean["L1 loss"],
        )
        return dict(zip(MEASURES, values, strict=True))


def cross_validate(models: Models, log: Log, folds: int | str = 5, seed: int = 0) -> Scores:
    """Score models on held-out students.

    Everything that a model learns, tuned decays and priors included, comes from the training students.

    Args:
        models: Models by name, or one model. A model is anything whose `fit(log).predict(log)` is a DataFrame or a
            dict with `p_correct`: a probability for each row of `log.frame`. A Series aligns by its index. Each
            fold fits its own deep copy, so `fit` may change the object and return it. `predict` is given the
            outcomes, and must itself keep to each student's earlier answers.
        log: The answers.
        folds: The number of folds, or a kept column that gives each student's fold.
        seed: For the folds, and for the bootstrap of `Scores.differences`.

    Returns:
        Every model's held-out predictions, with methods that summarise and compare them.

    Example:
        >>> import ktlib as kt
        >>> class Average:
        ...     def fit(self, log):
        ...         self.p = log.correct.mean()
        ...         return self
        ...     def predict(self, log):
        ...         return {"p_correct": [self.p] * len(log)}
        >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
        >>> kt.cross_validate({"average": Average(), "BKT": kt.BKT()}, log).summary().index.tolist()
        ['BKT', 'average']
    """
    models = by_name(models)
    fold = student_folds(check_log(log), folds, seed)

    def one_fold(job: tuple[str, int]) -> HeldOut:
        name, number = job
        return held_out(name, models[name], log.subset(fold != number), log.subset(fold == number))

    jobs = [(name, number) for name in models for number in range(fold.max() + 1)]
    p_correct = {name: np.empty(len(log)) for name in models}
    new_skill, converged = {name: np.empty(len(log), bool) for name in models}, dict.fromkeys(models, True)
    for (name, number), part in zip(jobs, run_jobs(one_fold, jobs, "Folds"), strict=True):
        p_correct[name][fold == number], new_skill[name][fold == number] = part.p_correct, part.new_skill
        converged[name] &= part.converged
    return Scores(log, fold, p_correct, new_skill, converged, seed)
