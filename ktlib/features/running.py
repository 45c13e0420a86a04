"""Features whose state is running sums and latest values, which can be found for a whole log at compiled speed."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ktlib.compiled import kernel
from ktlib.features.protocol import Answer, Feature


class Running(Feature):
    """A feature that says what each answer adds to each slot of its state.

    A slot that starts as a number is a sum: an answer multiplies it by `decay`, and adds its gain. One that starts as
    a tuple of zeros is a window on the latest gains, newest first. `gains` and `read` take numbers or arrays alike.
    """

    decay: float = 1.0

    @abstractmethod
    def gains(self, answer: Answer) -> Sequence[Any]:
        """A gain for each slot."""

    def update(self, state: Any, answer: Answer) -> Any:
        return self.add(state, self.gains(answer))

    def add(self, state: Sequence[Any], gains: Sequence[Any]) -> tuple[Any, ...]:
        found = []
        for place, slot in enumerate(state):
            found.append((gains[place], *slot[:-1]) if type(slot) is tuple else self.decay * slot + gains[place])
        return tuple(found)

    def states(self, parent: np.ndarray, gains: Sequence[Any]) -> list[Any]:
        """The state before each answer, with an array in place of each number."""
        return [
            _latest(parent, gain, len(start)) if type(start) is tuple else sum_before(parent, gain, self.decay, start)
            for start, gain in zip(self.start, gains, strict=True)
        ]

    def values(self, parent: np.ndarray, columns: Answer) -> np.ndarray:
        found = self.read(self.states(parent, self.gains(columns)), {name: columns[name] for name in self.before})
        return found if np.ndim(found) else np.full(len(parent), found)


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


def _latest(parent: np.ndarray, gains: Any, size: int) -> tuple[np.ndarray, ...]:
    """The gain of the answer before each one, of the answer before that, and so on; 0 where there is none."""
    window, follows = [np.broadcast_to(gains, len(parent))], parent >= 0
    for _ in range(size):
        window.append(window[-1].take(parent) * follows)
    return tuple(window[1:])
