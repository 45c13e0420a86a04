"""A list of terms, evaluated on a log."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from ktlib.errors import LogError, Unsupported
from ktlib.features.history import values
from ktlib.features.links import Links
from ktlib.features.terms import Term
from ktlib.logs.log import Log, sequences_by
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
        self._rows_before = lru_cache(1)(partial(_rows_before, log, self.links))

    def values(self, term: Term, typical: float | None = None) -> np.ndarray:
        """`typical` fills the blanks of a column; by default it is the column's mean."""
        by_link = bool(term.sums) and term.over == "skill"
        if term.column:
            found = self.log.numbers(term.column)
            if np.isinf(found).any() or (typical is None and np.isnan(found).all()):
                raise LogError(f"{self.log.name}: column {term.column!r} must hold finite numbers.")
            filled = np.nan_to_num(found, nan=np.nanmean(found) if typical is None else typical)
            found = 1.0 * np.isnan(found) if term.kind == "blank" else filled
        elif not term.sums:
            found = np.ones(len(self.log))
        else:
            answer = self.links.answer if by_link else slice(None)
            expected = self.expected[answer] if term.kind == "surprise" else None  # type: ignore[index]
            found = values(term, self._rows_before(term.over), self.log.correct[answer], expected)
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


def _rows_before(log: Log, links: Links, over: str) -> np.ndarray:
    """Each row's predecessor on the same skill, item or student, or -1. An answer with no item has none on it."""
    if over == "skill":
        return links.log.sequences.previous
    group = log.codes("item") + 1 if over == "item" else np.ones(len(log), np.int16)
    return np.where(group > 0, sequences_by(log.codes("student"), group).previous, -1)
