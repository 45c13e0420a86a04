"""The second paper's labels: was the skill known at an action, given that action and the next two?"""

from typing import Any

import numpy as np
import pandas as pd

from ktlib.features.links import Links
from ktlib.logs.log import Log
from ktlib.models.bkt.fit import BKTFit
from ktlib.models.bkt.recursion import observe, transition


def update(known: Any, correct: Any, guess: Any, slip: Any, learn: Any = 0.0) -> Any:
    """P(known) after one answer and the chance to learn from it. Each argument may be an array."""
    return transition(*observe(known, 1 - known, guess, slip, correct)[1:], learn, 0.0)[0]


def contextual_labels(fit: BKTFit, log: Log) -> pd.DataFrame:
    """`known_before`, and the `slip` label of each error and `guess` label of each right answer.

    The last two actions of each sequence have no label. The labels use later answers, and take every student as
    average. Under `q_matrix` they are means over an answer's skills.
    """
    links = Links.of(fit.matched(log), fit.q_matrix)
    traced = fit.trace(links.log)
    before, known = links.mean(traced.before()[0]), links.mean(traced.hindsight(ahead=2))
    right = log.correct == 1
    return pd.DataFrame(
        {
            "known_before": before,
            "guess": np.where(right, 1 - known, np.nan),
            "slip": np.where(right, np.nan, known),
        }
    )
