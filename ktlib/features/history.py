"""The values of history terms for every answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ktlib.compiled import helper, kernel
from ktlib.features.terms import Term
from ktlib.logs.log import Log


@helper
def advance(total: float, decay: float, gain: float) -> float:
    """A running sum after one more answer."""
    return decay * total + gain


@kernel
def _before_each(parent: np.ndarray, gain: np.ndarray, decay: float, start: float) -> np.ndarray:
    total = np.empty(len(parent))
    for i in range(len(parent)):
        earlier = parent[i]
        total[i] = start if earlier < 0 else advance(total[earlier], decay, gain[earlier])
    return total


def values(term: Term, parent: np.ndarray, correct: np.ndarray, expected: np.ndarray | float = 0.0) -> np.ndarray:
    """A term before each answer. `parent` is the position of the answer before it, or -1."""
    sums = [_before_each(parent, one.gain(correct, expected), one.decay, one.start) for one in term.sums]
    return term.read(*sums) if sums else np.ones(len(parent))


def _four(success_decay: float, failure_decay: float, ghosts: int) -> list[Term]:
    return [
        Term("T"),
        Term("S", success_decay),
        Term("F", failure_decay),
        Term("R", success_decay, ghosts=ghosts),
    ]


def history_features(log: Log, success_decay: float = 0.7, failure_decay: float = 0.1, ghosts: int = 3) -> pd.DataFrame:
    """T, S, F and R before each answer, row for row with `log.frame`."""
    runs = log.sequences
    parent, correct = runs.parent, log.correct[runs.rows]
    terms = _four(success_decay, failure_decay, ghosts)
    return pd.DataFrame({term.kind: runs.to_rows(values(term, parent, correct)) for term in terms})


def along(answers: Sequence[int], decay: float, ghosts: int = 3) -> pd.DataFrame:
    """T, S, F and R along one history of 0s and 1s: before each answer t, and after the last."""
    correct = np.append(answers, 0)
    parent = np.arange(-1, len(answers), dtype=np.int32)
    columns = {term.kind: values(term, parent, correct) for term in _four(decay, decay, ghosts)}
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(correct) + 1, name="t"))
