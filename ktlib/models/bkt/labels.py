"""The second paper's labels: was the skill known at an action, given that action and the next two?"""

from typing import Any

import numpy as np
import pandas as pd

from ktlib.logs.log import Log
from ktlib.models.bkt.fit import BKTFit
from ktlib.models.bkt.recursion import emissions, observe, transition


def update(known: Any, correct: Any, guess: Any, slip: Any, learn: Any = 0.0) -> Any:
    """P(known) after one answer and the chance to learn from it. Each argument may be an array."""
    return transition(*observe(known, 1 - known, guess, slip, correct)[1:], learn, 0.0)[0]


def known_given_next_two(known: Any, answers: tuple[Any, Any, Any], guess: Any, slip: Any, learn: Any) -> Any:
    """The exact posterior of knowing the skill at the first of three answers, from `known` before it.

    A student who did not know it learns before the second answer, before the third, or not at all.
    """
    _, known, unknown = observe(known, 1 - known, guess, slip, answers[0])
    (k1, u1), (k2, u2) = (emissions(guess, slip, answer) for answer in answers[1:])
    if_unknown = learn * k1 * k2 + (1 - learn) * u1 * (learn * k2 + (1 - learn) * u2)
    return known * k1 * k2 / (known * k1 * k2 + unknown * if_unknown)


def contextual_labels(fit: BKTFit, log: Log) -> pd.DataFrame:
    """`known_before`, and the `slip` label of each error and `guess` label of each right answer.

    The last two actions of each sequence have no label. The labels use later answers.
    """
    runs = log.sequences
    traced = fit.trace(log, np.zeros(len(log)))
    before, (_, learn, guess, slip, _) = traced.before()[0], traced.parameters
    second, third = (runs.to_rows(np.roll(log.correct[runs.rows], -ahead)) for ahead in (1, 2))
    known = known_given_next_two(before, (log.correct, second, third), guess, slip, learn)
    known[runs.to_rows(np.roll(runs.first, -1) | np.roll(runs.first, -2))] = np.nan
    right = log.correct == 1
    return pd.DataFrame(
        {
            "known_before": before,
            "guess": np.where(right, 1 - known, np.nan),
            "slip": np.where(right, np.nan, known),
        }
    )
