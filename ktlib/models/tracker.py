"""Live tracking: one answer at a time, in constant time, with the same numbers as batch prediction."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from ktlib.checks import check_number
from ktlib.errors import LogError
from ktlib.logs.log import SKILL_SEPARATOR, Log, as_label, single_skills
from ktlib.models import storage
from ktlib.models.columns import require
from ktlib.paths import PathLike

if TYPE_CHECKING:
    from ktlib.models.base import Fit

Context = Mapping[str, Any]
_OUTCOMES = {0: 0, 1: 1}  # True, 1.0 and numpy's scalars hash alike


@dataclass(frozen=True)
class SavedTracker:
    fit: Fit
    effects: dict[str, float]
    states: dict[tuple[str, str, str], Any]

    def resume(self) -> Tracker:
        tracker = self.fit._tracker(self.effects)
        tracker._states = {key: list(state) for key, state in self.states.items()}
        return tracker


class Tracker(ABC):
    """Follows students as they answer. Make one with `fit.tracker()`.

    A state is a list under the key (student, scope, label), such as ("s01", "skill", "fractions"). Its
    first entry counts the answers.
    """

    def __init__(
        self,
        fit: Fit,
        effects: dict[str, float],
        q_matrix: bool,
        before: Iterable[str],
        after: Iterable[str] = (),
    ) -> None:
        self.fit = fit
        self._effects, self._q_matrix = effects, q_matrix
        self._before = tuple(dict.fromkeys(before))  # the context that a prediction needs
        self._after = tuple(dict.fromkeys((*self._before, *after)))  # and that an update needs
        self._states: dict[tuple[str, str, str], list[Any]] = {}
        self._parsed: dict[str, tuple[str, ...]] = {}

    def update(self, student: Any, skill: Any, correct: Any, **context: Any) -> None:
        """Record an answer. Pass `item=`, `duration=`, `hints=` and the like if the model uses them."""
        outcome = _OUTCOMES.get(correct)
        if outcome is None:
            raise LogError(f"correct must be True, False, 1 or 0, not {correct!r}.")
        self._update(_student(student), self._skills(skill), outcome, _given(context, self._after))

    def predict(self, student: Any, skill: Any, **context: Any) -> float:
        """The probability that the student's next answer on this skill is right."""
        return float(self._predict(_student(student), self._skills(skill), _given(context, self._before)))

    def replay(self, log: Log) -> None:
        """Record all the answers of a log."""
        require(log, self._after)
        columns = [log.column(name).tolist() for name in ("student", "skill", "correct", *self._after)]
        for student, skill, correct, *context in zip(*columns, strict=True):
            self._update(student, self._skills(skill), correct, dict(zip(self._after, context, strict=True)))

    def state(self, threshold: float = 0.95) -> pd.DataFrame:
        """A row per student and skill: the answers so far, and `p_correct` for a typical next item.

        BKT models add `known`, and `mastered` where it has reached `threshold`.
        """
        check_number("threshold", threshold, 0, 1)
        blank = dict.fromkeys(self._before)
        keys = sorted(key for key in self._states if key[1] == "skill")
        rows = [
            (student, skill, self._states[student, scope, skill][0], self._predict(student, (skill,), blank))
            for student, scope, skill in keys
        ]
        table = pd.DataFrame(rows, columns=["student", "skill", "answers", "p_correct"])
        return table.assign(**self._knowledge([self._states[key] for key in keys], threshold))

    def save(self, path: PathLike) -> None:
        """Write the model and every student's state, ids included. `ktlib.load` resumes from it."""
        storage.write(path, SavedTracker(replace(self.fit, students=None), self._effects, self._states))

    def _skills(self, skill: Any) -> tuple[str, ...]:
        """The skills that a label or a list of labels stands for, spelt as the reader spells them."""
        if type(skill) is not str:
            parts = skill if pd.api.types.is_list_like(skill) else [skill]
            skill = SKILL_SEPARATOR.join(map(label, parts))
        found = self._parsed.get(skill)
        if found is None:
            if not (singles := single_skills(skill)):
                raise LogError("The skill is blank.")
            found = self._parsed[skill] = tuple(singles) if self._q_matrix else (SKILL_SEPARATOR.join(singles),)
        return found

    def _knowledge(self, states: list[list[Any]], threshold: float) -> dict[str, Any]:
        return {}

    @abstractmethod
    def _update(self, student: str, skills: tuple[str, ...], correct: int, context: Any) -> None: ...

    @abstractmethod
    def _predict(self, student: str, skills: tuple[str, ...], context: Context) -> float: ...


def label(value: Any) -> str:
    """A context value as a label; "" if it is blank."""
    return value.strip() if type(value) is str else "" if pd.isna(value) else as_label(value)


def number(context: Context, name: str, least: float = -1e300) -> float:
    """A context value as a float; NaN if it is blank."""
    value = context.get(name)
    try:
        found = float("nan") if value is None or value is pd.NA else float(value)
    except (TypeError, ValueError):
        found = float("inf")
    if found < least or found > 1e300:
        raise LogError(f"{name} cannot be {value!r}. Give a number, or None if it is not known.")
    return found


def _student(student: Any) -> str:
    if name := student.strip() if type(student) is str else label(student):
        return name
    raise LogError("The student is blank.")


def _given(context: Context, needed: tuple[str, ...]) -> Context:
    for name in needed:
        if name not in context:
            raise LogError(f"This model needs {name}=... (None if it is not known).")
    return context
