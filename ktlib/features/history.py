"""The first paper's four terms, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ktlib.features.terms import Term
from ktlib.logs.log import Log


def history_features(
    log: Log, success_decay: float = 0.7, failure_decay: float = 0.1, ghosts: int = 3, failure_ghosts: int = 0
) -> pd.DataFrame:
    """What each student had done on the skill before each answer.

    Args:
        log: The answers.
        success_decay: The decay of S and R: the weight of each answer relative to the next one.
        failure_decay: The decay of F.
        ghosts: Failures imagined before the first answer, for R.
        failure_ghosts: The same for F. The paper's text has none.

    Returns:
        A row for each row of `log.frame`. T, S and F count the earlier answers, successes and failures, and R is
        the share of successes.

    Example:
        >>> import ktlib as kt
        >>> kt.history_features(kt.simulate.one_student([1, 0, 1]), success_decay=0.5)["S"].tolist()
        [0.0, 1.0, 0.5]
    """
    success, failure = Term("R", success_decay, ghosts=ghosts), Term("F", failure_decay, ghosts=failure_ghosts)
    return _table(log.sequences.previous, log.correct, success, failure)


def along(answers: Sequence[int], decay: float, ghosts: int = 3, failure_ghosts: int = 0) -> pd.DataFrame:
    """T, S, F and R along one history.

    Args:
        answers: 1 for each right answer and 0 for each wrong one, in order.
        decay: The decay of S, F and R.
        ghosts: Failures imagined before the first answer, for R.
        failure_ghosts: The same for F. The paper's text has none.

    Returns:
        A row before each answer t = 1, 2, ..., and one after the last.

    Example:
        >>> import ktlib as kt
        >>> kt.along([1, 1], decay=1, ghosts=3)["R"].tolist()
        [0.0, 0.25, 0.4]
    """
    success, failure = Term("R", decay, ghosts=ghosts), Term("F", decay, ghosts=failure_ghosts)
    table = _table(np.arange(-1, len(answers), dtype=np.int32), np.append(answers, 0), success, failure)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="t"))


def _table(parent: np.ndarray, correct: np.ndarray, success: Term, failure: Term) -> pd.DataFrame:
    terms = Term("T"), Term("S", success.decay), failure, success
    return pd.DataFrame({term.kind: term.values(parent, {"correct": correct}) for term in terms})
