"""The terms of a logistic model: what each says about the practice before an answer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ktlib.checks import check_choice, check_flags, check_known_before, check_number
from ktlib.errors import LogError

KINDS = ("intercept", "T", "S", "F", "R", "surprise", "column", "blank")


class Sum(NamedTuple):
    """A running sum. Each answer multiplies it by `decay`, and then adds its gain."""

    decay: float
    if_wrong: float
    if_right: float
    less_expected: float = 0.0  # 1 to subtract what the item's difficulty predicts
    start: float = 0.0

    def gain(self, correct: Any, expected: Any) -> Any:
        return self.if_wrong + (self.if_right - self.if_wrong) * correct - self.less_expected * expected


@dataclass(frozen=True)
class Term:
    """One predictor, and the coefficient that multiplies it.

    Args:
        kind: "intercept"; "T", "S" or "F", the count of earlier answers, successes or failures; "R", the
            share of successes; "surprise", the sum of each answer less what its item's difficulty
            predicts; "column", a number that you keep in the log; or "blank", 1 where that column is blank. A fit
            adds that for each column with blanks, so that what fills them does not matter.
        decay: The weight of each answer relative to the next one. 1 forgets nothing.
        over: Whose answers are counted: the student's on this "skill", on this "item", or all of them.
        by: Whether the coefficient varies by "skill", by "item", or (None) not at all.
        log: Use log(1 + count), for T, S and F.
        ghosts: Failures imagined before the first answer, for R. The default is 3.
        column: The column's name. It must be known before the answer is given.
    """

    kind: str
    decay: float = 1.0
    _: KW_ONLY
    over: Literal["skill", "item", "student"] = "skill"
    by: Literal["skill", "item"] | None = "skill"
    log: bool = False
    ghosts: int | None = None
    column: str | None = None

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, KINDS)
        check_choice("over", self.over, ("skill", "item", "student"))
        check_choice("by", self.by, ("skill", "item", None))
        check_number("decay", self.decay, 0, 1)
        if self.ghosts is None:
            object.__setattr__(self, "ghosts", 3 * (self.kind == "R"))
        check_number("ghosts", self.ghosts, 0, 1000, whole=True)
        check_flags(self, "log")
        if self.ghosts and self.kind != "R":
            raise LogError("ghosts are for R.")
        if not self.sums and (self.decay != 1 or self.over != "skill"):
            raise LogError(f"decay and over are for terms that count earlier answers, and {self.kind!r} does not.")
        if self.log and self.kind not in ("T", "S", "F"):
            raise LogError("log=True is for the counts T, S and F.")
        if (self.kind in ("column", "blank")) != (self.column is not None):
            raise LogError("Write a column's term as Term('column', column='its name').")
        if self.column is not None:
            check_known_before(self.column)

    @property
    def name(self) -> str:
        """As in tables of coefficients: R(0.7), log S over student, intercept by item."""
        name = ("log " if self.log else "blank " if self.kind == "blank" else "") + (self.column or self.kind)
        if self.sums and (self.decay != 1 or self.kind in ("R", "surprise")):
            name += f"({self.decay:.4g})"
        if self.sums and self.over != "skill":
            name += f" over {self.over}"
        return name + (" by item" if self.by == "item" else "")

    @property
    def sums(self) -> tuple[Sum, ...]:
        """The running sums from which `read` gives the term's value. Ghosts enter R's denominator only."""
        d = float(self.decay)
        if self.kind == "R":
            return Sum(d, 0.0, 1.0), Sum(d, 1.0, 1.0, start=float(sum(d**age for age in range(self.ghosts or 0))))
        gains = {"T": (1.0, 1.0), "S": (0.0, 1.0), "F": (1.0, 0.0), "surprise": (0.0, 1.0, 1.0)}
        return (Sum(d, *gains[self.kind]),) if self.kind in gains else ()

    def read(self, total: Any = 1.0, weight: Any = None) -> Any:
        """The term's value, for one answer or for an array of them. Without ghosts, R starts at 0."""
        if weight is not None:
            return total / (weight + 1e-300)
        return np.log1p(total) if self.log else total
