"""Running sums over a whole log, or over its prefix tree, at compiled speed."""

from typing import Any

import numpy as np

from ktlib.compiled import kernel


def sum_before(parent: np.ndarray, gains: Any, decay: float = 1.0, start: float = 0.0) -> np.ndarray:
    """The decayed sum of the gains before each answer. `parent` is the position of the answer before it, or -1."""
    gains = np.require(gains, requirements="W") if np.ndim(gains) else np.full(len(parent), gains, np.int8)
    return _sum_before(parent, gains, float(decay), float(start), np.empty(len(parent)))


@kernel
def _sum_before(parent: np.ndarray, gains: np.ndarray, decay: float, start: float, total: np.ndarray) -> np.ndarray:
    for i in range(len(parent)):
        earlier = np.uint32(parent[i])
        total[i] = start if parent[i] < 0 else decay * total[earlier] + gains[earlier]
    return total
