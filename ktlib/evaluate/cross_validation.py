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
from ktlib.shown import Shown

SHOWN = ["log_loss", "auc_pooled", "auc_per_student", "rmse"]  # in print, and with intervals


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Shown):
    """Each model's prediction of each answer, made by a fit that never saw that answer's student.

    `cross_validate` makes one. It prints as its main measures.

    Attributes:
        log: The answers.
        fold: Each answer's fold, from 0.
        p_correct: By model, the prediction of each answer.
        new_skill: By model, whether each answer is on a skill that its fold's training lacked.
        converged: By model, whether every fold's fit converged. True for a fit that does not say.
        seed: For the bootstrap.

    Example:
        >>> import ktlib as kt
        >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
        >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
        >>> len(scores.p_correct["BKT"]) == len(log)
        True
    """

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
        """The scores of some of the models.

        Args:
            *models: Their names.

        Returns:
            Scores of the same answers and folds.

        Example:
            >>> import ktlib as kt
            >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
            >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
            >>> scores.only("BKT").summary().index.tolist()
            ['BKT']
        """
        for name in models:
            check_choice("model", name, list(self.p_correct))
        return replace(self, p_correct={name: self.p_correct[name] for name in models})

    def summary(self) -> pd.DataFrame:
        """Each model's measures over all the held-out answers.

        Returns:
            A row per model, lowest `log_loss` first, with `auc_pooled`, `auc_per_student`, `rmse`, `zero_one_loss`
            and `l1_loss`. `new_skill` counts answers on a skill that their fold's training lacked.

        Example:
            >>> import ktlib as kt
            >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
            >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
            >>> scores.summary()["log_loss"].idxmin()
            'BKT'
        """
        everyone = np.ones((len(self.log.students), 1))
        rows = {
            name: {"sample": "held-out"}
            | {measure: values[0] for measure, values in self._measures(p, everyone).items()}
            | {"new_skill": int(self.new_skill[name].sum()), "converged": self.converged[name]}
            for name, p in self.p_correct.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model").sort_values("log_loss", kind="stable")

    def differences(self, baseline: str | None = None, draws: int = 200) -> pd.DataFrame:
        """Each model less a baseline, with 95% intervals from a bootstrap over students.

        Both models are scored on the same resampled students. The models are not refitted.

        Args:
            baseline: A model's name. The default is the first.
            draws: The number of bootstrap samples.

        Returns:
            A row per `model` and `measure`, with its `value`, its `difference` from the `baseline`, and that
            difference's interval from `low` to `high`.

        Example:
            >>> import ktlib as kt
            >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
            >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
            >>> gaps = scores.differences("AFM").set_index(["model", "measure"])
            >>> print(gaps.loc[("BKT", "log_loss"), "high"] < 0)
            True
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
        """The main measures, each with its gap to that of the model with the lowest log loss.

        Args:
            draws: The number of bootstrap samples.

        Returns:
            A row per model, best first. Beside `log_loss` are `log_loss_gap` and its 95% interval, `log_loss_gap_low`
            and `log_loss_gap_high`; and so for both AUCs and `rmse`.

        Example:
            >>> import ktlib as kt
            >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
            >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
            >>> print(scores.with_intervals().loc["BKT", "log_loss_gap"])
            0.0
        """
        summary = self.summary()
        gaps = self.differences(summary.index[0], draws).set_index(["measure", "model"])
        columns = {"sample": summary["sample"]}
        for measure in SHOWN:
            columns[measure] = summary[measure]
            columns[f"{measure}_gap"] = gaps.loc[measure, "difference"]
            columns |= {f"{measure}_gap_{end}": gaps.loc[measure, end] for end in ("low", "high")}
        return pd.DataFrame(columns, summary.index).join(summary[["new_skill", "converged"]])

    def calibration(self, bins: int = 10) -> pd.DataFrame:
        """How often predictions of each size came true.

        Args:
            bins: The number of equal bins from 0 to 1.

        Returns:
            A row per `model` and `bin` in use: the `answers`, their mean prediction (`predicted`), and the share that
            were right (`observed`).

        Example:
            >>> import ktlib as kt
            >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
            >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
            >>> scores.calibration(bins=5).columns.tolist()
            ['model', 'bin', 'predicted', 'observed', 'answers']
        """
        tables = {}
        for name, p in self.p_correct.items():
            grouped = pd.DataFrame({"predicted": p, "observed": self.log.correct}).groupby(
                np.minimum(p * bins, bins - 1).astype(int)
            )
            tables[name] = grouped.mean().assign(answers=grouped.size())
        return pd.concat(tables, names=["model", "bin"]).reset_index()

    def _shown(self) -> tuple[str, pd.DataFrame]:
        stopped = "".join(f". {name!r} DID NOT CONVERGE" for name in self.p_correct if not self.converged[name])
        return f"Held-out scores in {self.fold.max() + 1} folds of {repr(self.log)[1:-1]}{stopped}", self.summary()[
            SHOWN
        ]

    def _measures(self, p: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each measure under each column of student weights."""
        log, student = self.log, self.log.codes("student")
        error, answers = errors(log.correct, p), np.bincount(student) @ weights
        mean = {name: np.bincount(student, loss(error)) @ weights / answers for name, loss in LOSSES.items()}
        within = a_prime(log.correct, p, log.labels("student"))["a_prime"].to_numpy()
        with np.errstate(invalid="ignore"):
            per_student = np.nan_to_num(within) @ weights / (~np.isnan(within) @ weights)
        return {
            "log_loss": mean["log loss"],
            "auc_pooled": weighted_auc(log.correct, p, student, weights),
            "auc_per_student": per_student,
            "rmse": np.sqrt(mean["Brier score"]),
            "zero_one_loss": mean["0-1 loss"],
            "l1_loss": mean["L1 loss"],
        }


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
