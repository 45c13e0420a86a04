"""The first paper's four terms, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ktlib.features.terms import Term
from ktlib.logs.log import Log


def history_features(log: Log, success_decay: float = 0.7, failure_decay: float = 0.1, ghosts: int = 3) -> pd.DataFrame:
    """What each student had done on the skill before each answer.

    Args:
        log: The answers.
        success_decay: The decay of S and R: the weight of each answer relative to the next one.
        failure_decay: The decay of F.
        ghosts: Failures imagined before the first answer, for R.

    Returns:
        A row for each row of `log.frame`. T, S and F count the earlier answers, successes and failures, and R is
        the share of successes.

    Example:
        >>> import ktlib as kt
        >>> kt.history_features(kt.simulate.one_student([1, 0, 1]), success_decay=0.5)["S"].tolist()
        [0.0, 1.0, 0.5]
    """
    return _table(log.sequences.previous, log.correct, success_decay, failure_decay, ghosts)


def along(answers: Sequence[int], decay: float, ghosts: int = 3) -> pd.DataFrame:
    """T, S, F and R along one history.

    Args:
        answers: 1 for each right answer and 0 for each wrong one, in order.
        decay: The decay of S, F and R.
        ghosts: Failures imagined before the first answer, for R.

    Returns:
        A row before each answer t = 1, 2, ..., and one after the last.

    Example:
        >>> import ktlib as kt
        >>> kt.along([1, 1], decay=1, ghosts=3)["R"].tolist()
        [0.0, 0.25, 0.4]
    """
    table = _table(np.arange(-1, len(answers), dtype=np.int32), np.append(answers, 0), decay, decay, ghosts)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="t"))


def _table(parent: np.ndarray, correct: np.ndarray, success: float, failure: float, ghosts: int) -> pd.DataFrame:
    terms = Term("T"), Term("S", success), Term("F", failure), Term("R", success, ghosts=ghosts)
    return pd.DataFrame({term.kind: term.values(parent, {"correct": correct}) for term in terms})
