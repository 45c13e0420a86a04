"""A fitted BKT model, in batch and live. The contextual models are the same fit with `shifts` of their own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ktlib.features.context import STATE_SIZE, Context
from ktlib.features.links import Links
from ktlib.logs.log import Log
from ktlib.models.base import Fit, Students, check_log, long_form, lookup, parameter_table, unseen
from ktlib.models.bkt.layout import ITEM_PAIR, class_labels, columns_of, pair_label
from ktlib.models.bkt.recursion import PARAMETERS, observe, transition
from ktlib.models.bkt.shifts import shift
from ktlib.models.bkt.tracing import Traced
from ktlib.models.columns import require
from ktlib.models.tracker import Tracker, label, number


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BKTFit(Fit):
    """A fitted BKT model.

    `skills` has each skill's parameters. `degenerate` marks a guess or slip above 0.5, and `on_bound` one
    that stopped at its cap.

    Attributes:
        population: The five parameters of an unseen skill: their means over the training skills.
        priors: The pseudo-counts a and b of each parameter's prior.
        classes: For parameters that vary `by` a column: parameter, skill, level and value.
        weights: For contextual models, each feature's weight in the models of guess and of slip.
    """

    population: Mapping[str, float]
    priors: pd.DataFrame | None = None
    by: Mapping[str, str] = field(default_factory=dict)
    classes: pd.DataFrame | None = None
    q_matrix: bool = False
    student_sd: float | None = None
    context: Context | None = None
    weights: pd.DataFrame | None = None

    def summary(self) -> pd.DataFrame:
        """Each parameter's mean, SD and range across skills."""
        table = self.skills[self._names].agg(["mean", "std", "min", "max"]).T.rename(columns={"std": "sd"})
        if self.student_sd is not None:
            table.loc["student", ["mean", "sd"]] = 0.0, self.student_sd
        return table.rename_axis("parameter")

    def parameters(self) -> pd.DataFrame:
        parts = [long_form(self.skills, self._names), self.classes]
        if self.student_sd is not None:
            parts.append(pd.DataFrame({"parameter": ["student sd"], "value": [self.student_sd]}))
        if self.weights is not None:
            parts.append(long_form(self.weights.fillna(0), ["guess weight", "slip weight"]))
        return parameter_table(*(part for part in parts if part is not None))

    def smooth(self, log: Log, students: Students = "average") -> pd.DataFrame:
        """`known_given_later_answers`: P(known at each answer), given the student's whole sequence.

        It describes the past, and must never be scored as a prediction.
        """
        ability = self.effects(students).reindex(check_log(log).students, fill_value=0.0).to_numpy()
        links = Links.of(log, self.q_matrix)
        known = links.mean(self.trace(links.log, ability[links.log.codes("student")]).smoothed())
        return log.frame[["student", "skill", "correct", "source", "source_row"]].assign(
            known_given_later_answers=known
        )

    def predict_skills(self, log: Log) -> pd.DataFrame:
        """`known_before` and `known_after` for each skill of each answer, under `q_matrix`. `predict` averages them."""
        links = Links.of(check_log(log), self.q_matrix).log
        traced = self.trace(links, np.zeros(len(links)))
        keys = links.frame[["student", "skill", "correct", "source", "source_row"]]
        return keys.assign(known_before=traced.before()[0], known_after=traced.after())

    def trace(self, log: Log, ability: np.ndarray) -> Traced:
        """The recursion over a log whose answers have one skill each."""
        skill = log.labels("skill")
        columns: dict[str, Any] = dict(self.population)
        columns |= {name: lookup(self.skills, name, skill, columns[name]) for name in self._names}
        for name, column in self.by.items():
            levels = class_labels(log, column)
            codes, pairs = pd.factorize(skill.codes.astype(np.int64) << 32 | levels.codes.astype(np.int64) + 1)
            skills, labels = skill.categories.tolist(), ["", *levels.categories]
            found = [self.by_class.get((name, skills[p >> 32], labels[p & 0xFFFFFFFF]), np.nan) for p in pairs]
            columns[name] = np.where(np.isnan(found := np.array(found)[codes]), columns[name], found)
        features = None
        if self.context:
            require(log, self.context.columns)
            features = self.context.features(log)
        columns["guess"], columns["slip"] = self.emission(columns["guess"], columns["slip"], ability, features)
        return Traced(log, [columns[name] for name in PARAMETERS])

    def emission(self, guess: Any, slip: Any, ability: Any, features: np.ndarray | None) -> tuple[Any, Any]:
        """The guess and slip of one answer or of many, from those of its skill or class."""
        if features is not None:
            by_guess, by_slip = self.linear(features)
            return shift(guess, by_guess), shift(slip, by_slip)
        return (guess, slip) if self.student_sd is None else (shift(guess, ability), shift(slip, -ability))

    def p_correct(self, known: Any, unknown: Any, guess: Any, slip: Any) -> Any:
        return known * (1 - slip) + unknown * guess

    def linear(self, features: np.ndarray) -> np.ndarray:
        """The two weighted sums of the features: guess's, then slip's."""
        return (features @ self._weights[1:] + self._weights[0]).T

    @cached_property
    def by_class(self) -> dict[tuple[str, str, str], float]:
        rows = [] if self.classes is None else self.classes[["parameter", "skill", "level", "value"]].to_numpy()
        return {(name, skill, level): value for name, skill, level, value in rows}

    @cached_property
    def _weights(self) -> np.ndarray:
        assert self.weights is not None and self.context is not None
        weights = self.weights[["guess weight", "slip weight"]]
        return weights.reindex(["intercept", *self.context.all_names]).fillna(0).to_numpy()

    @property
    def _names(self) -> list[str]:
        return [name for name in PARAMETERS if name in self.skills]

    def _predict(self, log: Log, ability: np.ndarray) -> dict[str, np.ndarray]:
        links = Links.of(log, self.q_matrix)
        traced = self.trace(links.log, ability[links.answer])
        known, unknown = traced.before()
        _, _, guess, slip, _ = traced.parameters
        columns = {"p_correct": np.minimum(self.p_correct(known, unknown, guess, slip), 1)}
        columns |= {"known_before": known, "known_after": traced.after()}
        if self.context:
            columns |= {"guess": guess, "slip": slip}
        new_skill = links.total(unseen(self.skills, links.log.labels("skill"))) > 0
        return {name: links.mean(column) for name, column in columns.items()} | {"new_skill": new_skill}

    def _tracker(self, effects: dict[str, float]) -> Tracker:
        return BKTTracker(self, effects, self.context_before())

    def context_before(self) -> list[str]:
        """The context that a prediction needs."""
        classes = columns_of({name: column for name, column in self.by.items() if name in ("initial", "guess", "slip")})
        return classes + [name for name in ("item", "widget") if self.context and name in self.context.columns]


class BKTTracker(Tracker):
    """A state holds the count of answers, `known`, `unknown`, the last item, and the context's state."""

    fit: BKTFit

    def __init__(self, fit: BKTFit, effects: dict[str, float], before: list[str]) -> None:
        after = [*columns_of(fit.by), *(fit.context.columns if fit.context else ())]
        super().__init__(fit, effects, fit.q_matrix, before, after)
        table = fit.skills.reindex(columns=list(PARAMETERS)).fillna(fit.population)
        self._parameters = dict(zip(table.index, table.to_numpy(float).tolist(), strict=True))
        self._population = [float(fit.population[name]) for name in PARAMETERS]
        self._plain = not (fit.by or fit.context or fit.student_sd is not None)

    def _update(self, student: str, skills: tuple[str, ...], correct: int, context: Any) -> None:
        for skill in skills:
            state, (_, learn, guess, slip, forget) = self._advanced(student, skill, correct, context)
            _, known, unknown = observe(state[1], state[2], guess, slip, correct)
            state[1], state[2] = transition(known, unknown, learn, forget)
            state[0] += 1
            self._states[student, "skill", skill] = state

    def _predict(self, student: str, skills: tuple[str, ...], context: Any) -> float:
        total = 0.0
        for skill in skills:
            state, (_, _, guess, slip, _) = self._advanced(student, skill, 1, context)
            total += self.fit.p_correct(state[1], state[2], guess, slip)
        return min(total / len(skills), 1.0)

    def _advanced(self, student: str, skill: str, correct: int, context: Any) -> tuple[list[Any], list[float]]:
        """This answer's parameters, and the state with this answer's context in it but not yet its outcome."""
        parameters = self._parameters.get(skill, self._population)
        state = self._states.get((student, "skill", skill))
        if self._plain:
            return state or [0, parameters[0], 1 - parameters[0], ""], parameters
        fit, item, features = self.fit, label(context.get("item", "")), None
        levels = {
            name: pair_label(state[3] if state else "", item) if column == ITEM_PAIR else label(context.get(column))
            for name, column in fit.by.items()
        }
        initial, learn, guess, slip, forget = (
            fit.by_class.get((name, skill, levels.get(name, "")), value)
            for name, value in zip(PARAMETERS, parameters, strict=True)
        )
        state = [*state[:3], item, *state[4:]] if state else [0, initial, 1 - initial, item]
        if fit.context:
            given: dict[str, Any] = {name: number(context, name, least=0) for name in fit.context.numeric}
            given |= {name: label(context.get(name)) for name in ("item", "widget") if name in fit.context.columns}
            recent = np.array(state[4:] or [0.0] * STATE_SIZE)
            features = fit.context.step(recent, skill, correct, given)
            state[4:] = recent.tolist()
        guess, slip = map(float, fit.emission(guess, slip, self._effects.get(student, 0.0), features))
        return state, [initial, learn, guess, slip, forget]

    def _knowledge(self, states: list[list[Any]], threshold: float) -> dict[str, Any]:
        known = np.minimum([state[1] for state in states], 1.0)
        return {"known": known, "mastered": known >= threshold}
