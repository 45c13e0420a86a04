"""The protocol that every model follows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np
import pandas as pd

from ktlib.checks import check_choice
from ktlib.errors import LogError
from ktlib.logs.log import Log
from ktlib.metrics import losses
from ktlib.models import storage
from ktlib.models.tracker import Tracker
from ktlib.paths import PathLike

Students = Literal["average", "fitted"]


class Model(ABC):
    """A frozen description of a model."""

    @abstractmethod
    def fit(self, log: Log) -> Fit:
        """Estimate the parameters from a log."""

    def __repr__(self) -> str:
        """The model's main arguments, and the options that are not at their defaults."""
        shown = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in sorted(fields(self), key=lambda field: bool(field.kw_only))  # type: ignore[arg-type]
            if not field.kw_only or getattr(self, field.name) not in (field.default, {})
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(ABC):
    """A fitted model.

    Attributes:
        model: The description that was fitted.
        loglik: The log-likelihood of the training answers, without any prior or penalty.
        n_parameters: The number of parameters that AIC and BIC count.
        n_answers: The number of training answers.
        converged: False if the optimiser stopped before it met its test.
        skills: A row per skill: its size, its parameters, and flags.
        students: Each training student's effect, if the model has one.
    """

    model: Model
    loglik: float
    n_parameters: float
    n_answers: int
    converged: bool
    skills: pd.DataFrame
    students: pd.DataFrame | None = None

    @property
    def aic(self) -> float:
        return losses.aic(self.loglik, self.n_parameters)

    @property
    def bic(self) -> float:
        return losses.bic(self.loglik, self.n_parameters, self.n_answers)

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The parameters that describe the whole log."""

    @abstractmethod
    def parameters(self) -> pd.DataFrame:
        """Every estimate but the students': parameter, skill, level and value. Blank means "all"."""

    def predict(self, log: Log, history: Log | None = None, students: Students = "average") -> pd.DataFrame:
        """`p_correct` for each row of `log.frame`, from that student's earlier answers only.

        Args:
            log: The answers to predict. `new_skill` marks those that get the population's parameters.
            history: Earlier answers to carry on from. Without it, every student starts afresh.
            students: "fitted" adds each student's fitted effect. It draws on all of that student's
                training answers, and `in_sample` marks the rows that have one.
        """
        check_log(log)
        effects = self.effects(students)
        whole, rows = (log, slice(None)) if history is None else log.after(check_log(history))
        ability = effects.reindex(whole.students).to_numpy()[whole.codes("student")]
        columns = self._predict(whole, np.nan_to_num(ability))
        if students == "fitted":
            columns["in_sample"] = ~np.isnan(ability)
        keys = log.frame[["student", "skill", "correct", "source", "source_row"]]
        return keys.assign(**{name: column[rows] for name, column in columns.items()})

    def effects(self, students: Students) -> pd.Series:
        """The student effects that a prediction uses: none for "average"."""
        check_choice("students", students, ("average", "fitted"))
        if students == "average":
            return pd.Series([], pd.Index([], dtype="str"), float)
        if self.students is None:
            raise LogError("This fit has no student effects. A saved model keeps them only with students=True.")
        return self.students["effect"]

    def tracker(self, log: Log | None = None, students: Students = "average") -> Tracker:
        """A live tracker, which starts afresh or from the answers in `log`."""
        tracker = self._tracker(self.effects(students).to_dict())
        if log is not None:
            tracker.replay(check_log(log))
        return tracker

    def save(self, path: PathLike, students: bool = False) -> None:
        """Write JSON that `ktlib.load` reads. It holds students' ids and effects only if you ask."""
        storage.write(path, self if students else replace(self, students=None))

    @abstractmethod
    def _predict(self, log: Log, ability: np.ndarray) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def _tracker(self, effects: dict[str, float]) -> Tracker: ...

    def __repr__(self) -> str:
        stopped = "" if self.converged else ", NOT CONVERGED"
        return f"<Fit of {self.model!r}: log-likelihood {self.loglik:,.2f}, AIC {self.aic:,.1f}{stopped}>"


def check_log(log: Log) -> Log:
    if not isinstance(log, Log):
        raise LogError(f"Expected a Log, not {type(log).__name__}. Make one with ktlib.read_log(...).")
    return log


def lookup(table: pd.DataFrame, column: str, labels: pd.Categorical, fallback: float) -> np.ndarray:
    """Each row's value in a table indexed by label, or `fallback` for a blank or unseen label."""
    return np.append(table[column].reindex(labels.categories, fill_value=fallback), fallback)[labels.codes]


def unseen(table: pd.DataFrame, labels: pd.Categorical) -> np.ndarray:
    return np.append(table.index.get_indexer(labels.categories) < 0, True)[labels.codes]


def long_form(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Columns of a table by skill or by item, as rows for `Fit.parameters`."""
    key = "skill" if table.index.name == "skill" else "level"
    parts = [pd.DataFrame({"parameter": name, key: table.index, "value": table[name].to_numpy()}) for name in columns]
    return parameter_table(*parts)


def parameter_table(*parts: pd.DataFrame) -> pd.DataFrame:
    table = pd.concat([pd.DataFrame({"value": []}), *parts], ignore_index=True)
    labels = table.reindex(columns=["parameter", "skill", "level"]).astype("str").fillna("")
    return labels.assign(value=table["value"])
