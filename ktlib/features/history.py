"""The values of history terms for every answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ktlib.compiled import helper, kernel
from ktlib.features.terms import Sum, Term
from ktlib.logs.log import Log


@helper
def advance(total: float, decay: float, gain: float) -> float:
    """A running sum after one more answer."""
    return decay * total + gain


_gain = helper(Sum.gain)


@kernel
def _before_each(
    one: Sum, parent: np.ndarray, correct: np.ndarray, expected: np.ndarray | None, total: np.ndarray
) -> np.ndarray:
    for i in range(len(parent)):
        if parent[i] < 0:
            total[i] = one.start
        else:
            earlier = np.uint32(parent[i])
            gain = _gain(one, correct[earlier], 0.0 if expected is None else expected[earlier])
            total[i] = advance(total[earlier], one.decay, gain)
    return total


def values(term: Term, parent: np.ndarray, correct: np.ndarray, expected: np.ndarray | None = None) -> np.ndarray:
    """A term before each answer. `parent` is the position of the answer before it, or -1."""
    sums = [_before_each(one, parent, correct, expected, np.empty(len(parent))) for one in term.sums]
    return term.read(*sums) if sums else np.ones(len(parent))


def sum_before(parent: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The sum of the gains before each answer, in its run."""
    adding = Sum(1.0, 0.0, 0.0, less_expected=-1.0)
    return _before_each(adding, parent, np.zeros(len(parent), np.int8), gains, np.empty(len(parent)))


def _four(success_decay: float, failure_decay: float, ghosts: int) -> list[Term]:
    return [
        Term("T"),
        Term("S", success_decay),
        Term("F", failure_decay),
        Term("R", success_decay, ghosts=ghosts),
    ]


def history_features(log: Log, success_decay: float = 0.7, failure_decay: float = 0.1, ghosts: int = 3) -> pd.DataFrame:
    """T, S, F and R before each answer, row for row with `log.frame`."""
    previous, terms = log.sequences.previous, _four(success_decay, failure_decay, ghosts)
    return pd.DataFrame({term.kind: values(term, previous, log.correct) for term in terms})


def along(answers: Sequence[int], decay: float, ghosts: int = 3) -> pd.DataFrame:
    """T, S, F and R along one history of 0s and 1s: before each answer t, and after the last."""
    correct = np.append(answers, 0)
    parent = np.arange(-1, len(answers), dtype=np.int32)
    columns = {term.kind: values(term, parent, correct) for term in _four(decay, decay, ghosts)}
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(correct) + 1, name="t"))
