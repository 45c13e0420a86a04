"""The second paper's labels: was the skill known at an action, given that action and the next two?"""

import numpy as np
import pandas as pd

from ktlib.features.links import Links
from ktlib.logs.log import Log
from ktlib.models.bkt.fit import BKTFit


def contextual_labels(fit: BKTFit, log: Log) -> pd.DataFrame:
    """Label each right answer as a guess, and each error as a slip, from the two answers after it.

    The labels use later answers, so they must never be scored as predictions. They take every student as average.
    Under `q_matrix` they are means over an answer's skills.

    Args:
        fit: A fitted BKT model. The paper uses `BKT(max_guess=1, max_slip=1)`.
        log: The answers to label.

    Returns:
        A row for each row of `log.frame`. `known_before` is P(known) before the answer. `guess` is the chance that
        the skill was not known at a right answer, and `slip` the chance that it was known at an error. Each is blank
        for the other outcome, and both for a student's last two answers on a skill.

    Example:
        >>> import ktlib as kt
        >>> log = kt.simulate.one_student([1, 0, 1, 1])
        >>> fit = kt.BKT(fixed={"initial": 0.3, "learn": 0.1, "guess": 0.2, "slip": 0.1}).fit(log)
        >>> kt.contextual_labels(fit, log).round(2)["slip"].tolist()
        [nan, 0.64, nan, nan]
    """
    links = Links.of(fit._matched(log), fit.q_matrix)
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
