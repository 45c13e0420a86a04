"""A list of terms, evaluated on a log."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ktlib.errors import LogError, Unsupported
from ktlib.features.history import values
from ktlib.features.links import Links
from ktlib.features.terms import Term
from ktlib.logs.log import Log, Sequences, sequences_by
from ktlib.models.columns import require


def per_skill(term: Term) -> bool:
    """Whether a term has a part for each of an answer's skills."""
    return term.by == "skill" or (bool(term.sums) and term.over == "skill")


def averaged(term: Term) -> bool:
    """Counts and intercepts add up over an answer's skills, as in PFA. Shares are averaged."""
    return term.kind not in ("intercept", "T", "S", "F")


def columns_needed(terms: Sequence[Term]) -> tuple[list[str], list[str]]:
    """The log's columns that a prediction needs, and the further ones that an update needs."""
    items = any(term.by == "item" or (term.sums and term.over == "item") for term in terms)
    surprise = any(term.kind == "surprise" for term in terms)
    return ["item"] * items + [term.column for term in terms if term.column], ["item"] * surprise


class Design:
    """Gives each term's values: by link if the term is `per_skill`, and by answer otherwise."""

    def __init__(self, log: Log, terms: Sequence[Term], q_matrix: bool) -> None:
        before, after = columns_needed(terms)
        require(log, before + after)
        if not log.across_skills and any(term.sums and term.over != "skill" for term in terms):
            raise Unsupported(
                f"{log.name}: the model counts answers across skills, but this log has no sound order across "
                "skills, or may repeat an answer for each of its skills."
            )
        self.log, self.links = log, Links.of(log, q_matrix)
        self.expected: np.ndarray | None = None  # by answer, for "surprise"

    def values(self, term: Term, typical: float | None = None) -> np.ndarray:
        """`typical` fills the blanks of a column; by default it is the column's mean."""
        by_link = bool(term.sums) and term.over == "skill"
        if term.column:
            found = self.log.numbers(term.column)
            if np.isinf(found).any() or (typical is None and np.isnan(found).all()):
                raise LogError(f"{self.log.name}: column {term.column!r} must hold finite numbers.")
            found = np.nan_to_num(found, nan=np.nanmean(found) if typical is None else typical)
        elif not term.sums:
            found = np.ones(len(self.log))
        else:
            runs, answer = self._runs(term.over), self.links.answer if by_link else slice(None)
            expected = self.expected[answer][runs.rows] if term.kind == "surprise" else 0.0  # type: ignore[index]
            found = runs.to_rows(values(term, runs.parent, self.log.correct[answer][runs.rows], expected))
        if not per_skill(term):
            return found
        found = found if by_link else found[self.links.answer]
        return found * self.links.share if averaged(term) else found

    def levels(self, term: Term) -> pd.Categorical:
        """The skill or item that goes with each of a varying term's values."""
        return (self.links.log if per_skill(term) else self.log).labels(str(term.by))

    def by_answer(self, term: Term, found: np.ndarray) -> np.ndarray:
        return self.links.total(found) if per_skill(term) else found

    def shared(self, term: Term, found: np.ndarray) -> np.ndarray:
        """What the term's mean coefficient multiplies. The intercept counts once, and items' centre on 0."""
        if term.kind == "intercept":
            return np.full(len(self.log), float(term.by != "item"))
        return self.by_answer(term, found)

    def _runs(self, over: str) -> Sequences:
        if over == "student":
            return sequences_by(self.log.codes("student"), np.zeros(len(self.log), np.int16))
        return self.links.log.sequences if over == "skill" else self._item_runs

    @cached_property
    def _item_runs(self) -> Sequences:
        """An answer with no item has no history on it."""
        item = self.log.codes("item")
        runs = sequences_by(self.log.codes("student"), item + 1)
        return Sequences(runs.rows, runs.first | (item[runs.rows] < 0))
