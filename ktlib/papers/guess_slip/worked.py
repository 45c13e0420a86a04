"""The paper's worked examples, recomputed. They need no log."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ktlib.models.bkt.labels import contextual_labels
from ktlib.models.bkt.model import BKT
from ktlib.models.bkt.recursion import observe, transition
from ktlib.simulate.assemble import one_student


def update(known: Any, correct: Any, guess: Any, slip: Any, learn: Any = 0.0) -> Any:
    """P(known) after one answer and the chance to learn from it. Each argument may be an array."""
    return transition(*observe(known, 1 - known, guess, slip, correct)[1:], learn, 0.0)[0]


def worked_labels(known: float = 0.99, guess: float = 0.3, slip: float = 0.2, learn: float = 0.1) -> pd.DataFrame:
    """The slip label of an error and the guess label of a right answer, for each next two answers."""
    fit = BKT(fixed={"initial": known, "learn": learn, "guess": guess, "slip": slip}).fit(one_student([0]))
    rows = {
        f"{a1} {a2}": {
            f"{name} label": contextual_labels(fit, one_student([first, a1, a2]))[name][0]
            for first, name in enumerate(("slip", "guess"))
        }
        for a1, a2 in itertools.product((1, 0), repeat=2)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("next two answers")


def sensitivity(
    values: Sequence[float] = (0.05, 0.1, 0.2, 0.3, 0.4), other: float = 0.2, points: int = 101
) -> pd.DataFrame:
    """Figure 1: P(known) after an error for several slips, and after a right answer for
    several guesses. The other parameter is held at `other`, and there is no learning.
    """
    before, tables = np.linspace(0, 1, points), {}
    for value in values:
        tables["slip", value] = pd.DataFrame({"before": before, "after": update(before, 0, other, value)})
        tables["guess", value] = pd.DataFrame({"before": before, "after": update(before, 1, value, other)})
    return pd.concat(tables, names=["parameter", "value", None]).reset_index(level=[0, 1]).reset_index(drop=True)


def knowledge(answers: Sequence[int], initial: float, learn: float, guess: float, slip: float) -> list[float]:
    """P(known) before each of some answers, and after the last."""
    return list(
        itertools.accumulate(answers, lambda known, answer: update(known, answer, guess, slip, learn), initial=initial)
    )
