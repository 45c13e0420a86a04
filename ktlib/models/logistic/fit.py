"""A fitted logistic model, in batch and live."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.special

from ktlib.features.history import advance
from ktlib.features.terms import Sum, Term
from ktlib.logs.log import Log
from ktlib.models.base import Fit, Students, long_form, lookup, own_runs, parameter_table, unseen
from ktlib.models.logistic import online
from ktlib.models.logistic.design import Design, averaged, columns_needed, per_skill
from ktlib.models.schema import saved_as
from ktlib.models.tracker import Given, Tracker, label, number


@saved_as("logistic_fit")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogisticFit(Fit):
    """A fitted logistic model. `skills` and `items` give each one's whole coefficient on each term.

    Attributes:
        terms: The terms, with their tuned decays if they were tuned.
        coefficients: A row per term: the mean `estimate`, its `se`, the `sd` across skills or items, and
            for a column its `typical` value, which fills blanks.
        items: A row per item, if any term uses items. `expected` is its shrunken share of right answers.
        share_right: The share of right answers in training, which is expected of an unseen item.
        decays: A row per tuned decay, with its 95% interval.
    """

    terms: tuple[Term, ...]
    coefficients: pd.DataFrame
    share_right: float
    items: pd.DataFrame | None = None
    decays: pd.DataFrame | None = None

    def summary(self) -> pd.DataFrame:
        """Each term's mean coefficient, its standard error, and its spread across skills or items."""
        table = self.coefficients[["estimate", "se", "sd"]].copy()
        if self.student_sd is not None:
            table.loc["student"] = 0.0, np.nan, self.student_sd
        return table

    def parameters(self) -> pd.DataFrame:
        means = pd.DataFrame({"parameter": self.coefficients.index, "value": self.coefficients["estimate"].array})
        varying = [long_form(self.table_of(term), [term.name]) for term in self.terms if term.by]
        return parameter_table(means, *varying)

    def table_of(self, term: Term) -> pd.DataFrame:
        """The table that holds a varying term's coefficients."""
        return self.skills if term.by == "skill" else self.items

    def known_labels(self) -> dict[str, pd.Index]:
        return super().known_labels() | ({} if self.items is None else {"item": self.items.index})

    def _predict(self, log: Log, students: Students) -> dict[str, np.ndarray]:
        design = Design(log, self.terms, self.q_matrix)
        if self.items is not None and "expected" in self.items:
            design.expected = lookup(self.items, "expected", log.labels("item"), self.share_right)
        eta = self._ability(log, students)
        for term in self.terms:
            mean, typical = self.coefficients.loc[term.name, ["estimate", "typical"]]
            found = design.values(term, typical)
            eta += mean * design.shared(term, found)
            if term.by:
                deviation = lookup(self.table_of(term), term.name, design.levels(term), mean) - mean
                eta += design.by_answer(term, deviation * found)
        new_skill = design.links.total(unseen(self.skills, design.links.log.labels("skill"))) > 0
        if students == "online" and self.student_sd:
            eta = online.adjusted(eta, log.correct, own_runs(log), self.student_sd)
        columns = {"p_correct": scipy.special.expit(eta), "new_skill": new_skill}
        if self.items is not None:
            columns["new_item"] = unseen(self.items, log.labels("item"))
        return columns

    def _tracker(self, students: Students, effects: dict[str, float]) -> Tracker:
        return LogisticTracker(self, students, effects)


class LogisticTracker(Tracker):
    """A state holds the count of answers, and then the running sums of the terms over its scope.

    That of a student's effect holds its mean and variance.
    """

    def __init__(self, fit: LogisticFit, students: Students, effects: dict[str, float]) -> None:
        super().__init__(fit, students, effects, *columns_needed(fit.terms))
        self._prior = [0.0, (fit.student_sd or 0.0) ** 2]
        count = Sum(1, 1, 1, 0, 0)
        self._sums: dict[str, list[Sum]] = {"skill": [count]}
        self._terms = []
        for term in fit.terms:
            sums = self._sums.setdefault(term.over, [count]) if term.sums else []
            place = slice(len(sums), len(sums) + len(term.sums))
            sums += term.sums
            mean, typical = map(float, fit.coefficients.loc[term.name, ["estimate", "typical"]])
            deviations = (fit.table_of(term)[term.name] - mean).to_dict() if term.by else {}
            self._terms.append((term, place, mean, typical, deviations, per_skill(term), averaged(term)))
        self._starts = {scope: [one.start for one in sums] for scope, sums in self._sums.items()}
        self._wider = [scope for scope in self._sums if scope != "skill"]
        self._expected = fit.items.get("expected", pd.Series()).to_dict() if fit.items is not None else {}
        self._share_right = fit.share_right
        # Without "surprise", an answer's gains depend on its outcome alone.
        self._steps = [self._gains(correct, 0) for correct in (0, 1)]

    def _gains(self, correct: int, expected: float) -> dict[str, list[tuple[int, float, float]]]:
        return {
            scope: [(place, one.decay, one.gain(correct, expected)) for place, one in enumerate(sums)]
            for scope, sums in self._sums.items()
        }

    def _update(self, student: str, skills: tuple[str, ...], correct: int, context: Given) -> None:
        if self._online:
            key, eta = self._effect_key(student, skills), self._log_odds(student, skills, context)
            mean, variance = self._states.get(key, self._prior)
            self._states[key] = list(online.learn(mean, variance, eta, correct))
        item = label(context["item"]) if "item" in context else ""
        steps = self._steps[correct]
        if self._expected:
            steps = self._gains(correct, self._expected.get(item, self._share_right))
        for skill in skills:
            self._advance((student, "skill", skill), steps["skill"])
        for scope in self._wider:
            if item or scope == "student":
                self._advance((student, scope, item if scope == "item" else ""), steps[scope])

    def _advance(self, key: tuple[str, str, str], steps: list[tuple[int, float, float]]) -> None:
        state = self._states.get(key) or self._states.setdefault(key, self._starts[key[1]].copy())
        for place, decay, gain in steps:
            state[place] = advance(state[place], decay, gain)

    def _predict(self, student: str, skills: tuple[str, ...], context: Given) -> float:
        eta = self._log_odds(student, skills, context)
        if self._online:
            mean, variance = self._states.get(self._effect_key(student, skills), self._prior)
            eta = online.adjust(mean, variance, eta)
        return 1 / (1 + math.exp(min(-eta, 700)))

    def _typical(self) -> Given:
        columns = {term.column: typical for term, _, _, typical, *_ in self._terms if term.column}
        return super()._typical() | columns

    def _log_odds(self, student: str, skills: tuple[str, ...], context: Given) -> float:
        eta, item = self._effects.get(student, 0.0), label(context.get("item", ""))
        for term, place, mean, typical, deviations, for_each_skill, is_averaged in self._terms:
            if term.kind == "intercept":
                eta, mean = eta + mean, 0.0
            for skill in skills if for_each_skill else skills[:1]:
                if term.column:
                    blank = math.isnan(value := number(context, term.column))
                    value = float(blank) if term.kind == "blank" else typical if blank else value
                elif place.stop:
                    key = (
                        student,
                        term.over,
                        skill if term.over == "skill" else item if term.over == "item" else "",
                    )
                    value = term.read(*(self._states.get(key) or self._starts[term.over])[place])
                else:
                    value = 1.0
                value *= mean + deviations.get(item if term.by == "item" else skill, 0.0)
                eta += value / len(skills) if for_each_skill and is_averaged else value
        return eta
