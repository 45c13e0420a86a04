"""The built-in terms of a logistic model: what each says about the practice before an answer."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from ktlib.checks import check_choice, check_flags, check_number
from ktlib.errors import LogError
from ktlib.features.protocol import P_ITEM, Answer, Feature, check_feature
from ktlib.features.sums import sum_before

GAINS: dict[str, Callable[[Answer], Any]] = {  # what an answer adds to each kind's sum, for one answer or for many
    "T": lambda answer: 1,
    "S": lambda answer: answer["correct"],
    "F": lambda answer: 1 - answer["correct"],
    "R": lambda answer: answer["correct"],
    "surprise": lambda answer: answer["correct"] - answer[P_ITEM],
}
COUNTS = ("T", "S", "F")


@dataclass(frozen=True)
class Term(Feature):
    """One built-in predictor, and the coefficient that multiplies it. For any other, write a `Feature`.

    Its state is a running sum: each answer multiplies it by `decay`, and then adds its gain. R has a second sum, of
    the answers' weights, by which the first is divided.

    Args:
        kind: "intercept"; "T", "S" or "F", the count of earlier answers, successes or failures; "R", the
            share of successes; "surprise", the sum of each answer less what its item's difficulty
            predicts; "column", a number that you keep in the log; or "blank", 1 where that column is blank. A fit
            adds that for each column with blanks, so that what fills them does not matter.
        decay: The weight of each answer relative to the next one. 1 forgets nothing.
        over: Whose answers are counted: the student's on this "skill", on this "item", or all of them.
        by: Whether the coefficient varies by "skill", by "item", or (None) not at all.
        log: Use log(1 + count), for T, S and F.
        ghosts: Failures imagined before the first answer, for R (3 by default) or F (0 by default). With three, F
            starts at 1 + d + d², where d is the decay.
        column: The column's name. It must be known before the answer is given.

    Example:
        >>> import ktlib as kt
        >>> kt.Term("R", 0.9, over="student", by=None).name
        'R(0.9) over student'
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
        check_choice("kind", self.kind, ("intercept", *GAINS, "column", "blank"))
        check_number("decay", self.decay, 0, 1)
        ghosts = 3 * (self.kind == "R") if self.ghosts is None else self.ghosts
        check_number("ghosts", ghosts, 0, 1000, whole=True)
        check_flags(self, "log")
        if ghosts and self.kind not in ("R", "F"):
            raise LogError("ghosts are for R and F.")
        if not self.scope and (self.decay != 1 or self.over != "skill"):
            raise LogError(f"decay and over are for terms that count earlier answers, and {self.kind!r} does not.")
        if self.log and self.kind not in COUNTS:
            raise LogError("log=True is for the counts T, S and F.")
        if (self.kind in ("column", "blank")) != (self.column is not None):
            raise LogError("Write a column's term as Term('column', column='its name').")
        weight = sum(float(self.decay) ** age for age in range(ghosts))  # of the ghosts, in F or R's denominator
        set_field = partial(object.__setattr__, self)
        set_field("ghosts", ghosts)
        set_field("start", (0.0, weight) if self.kind == "R" else float(weight))
        set_field("before", (self.column,) if self.column else ())
        set_field("after", (P_ITEM,) if self.kind == "surprise" else ())
        set_field("adds_up", self.kind in ("intercept", *COUNTS))
        check_feature(self)

    @property
    def name(self) -> str:
        """As in tables of coefficients: R(0.7), log S over student, intercept by item."""
        name = ("log " if self.log else "blank " if self.kind == "blank" else "") + (self.column or self.kind)
        if self.scope and (self.decay != 1 or self.kind not in COUNTS):
            name += f"({self.decay:.4g})"
        if self.over != "skill":
            name += f" over {self.over}"
        return name + (" by item" if self.by == "item" else "")

    @property
    def scope(self) -> str | None:
        return self.over if self.kind in GAINS else None

    def update(self, state: Any, answer: Answer) -> Any:
        if self.kind == "R":
            return self.decay * state[0] + answer["correct"], self.decay * state[1] + 1
        return self.decay * state + GAINS[self.kind](answer)

    def read(self, state: Any, question: Answer) -> Any:
        if self.kind == "R":
            return state[0] / (state[1] + 1e-300)  # without ghosts, it starts at 0
        if self.column:
            return 1.0 * np.isnan(question[self.column]) if self.kind == "blank" else question[self.column]
        return 1.0 if self.kind == "intercept" else np.log1p(state) if self.log else state

    def values(self, parent: np.ndarray, columns: Answer) -> np.ndarray:
        if not self.scope:
            return np.full(len(parent), self.read(self.start, columns))
        gains = GAINS[self.kind](columns)
        if self.kind == "R":
            weights = sum_before(parent, 1, self.decay, self.start[1])
            return self.read((sum_before(parent, gains, self.decay), weights), {})
        return self.read(sum_before(parent, gains, self.decay, self.start), {})
