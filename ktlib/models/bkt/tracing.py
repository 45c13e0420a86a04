"""Running the recursion over a log when each answer's parameters are known."""

from typing import Any

import numpy as np

from ktlib.logs.log import Log
from ktlib.models.bkt.recursion import INITIAL, Nodes, Trace, backward, forward, observe


class Traced:
    """A log traced with `parameters`: five columns, each either one number or a value for each row."""

    def __init__(self, log: Log, parameters: list[Any]) -> None:
        self.runs = runs = log.sequences
        columns = [np.atleast_1d(column) for column in parameters]
        self.theta, self.parameters = np.concatenate(columns), parameters
        index, offset = np.empty((len(log), 5), np.uint32), 0
        for kind, column in enumerate(columns):
            index[:, kind] = offset + (runs.rows if len(column) > 1 else 0)
            offset += len(column)
        self.nodes = Nodes(runs.parent, log.correct[runs.rows], np.ones(len(log)), index)
        self.trace = Trace.empty(len(log))
        forward(self.nodes, self.theta, 0, len(log), False, self.trace)

    def before(self) -> tuple[np.ndarray, np.ndarray]:
        """P(known) and P(unknown) before each answer."""
        first, initial = self.runs.first, self.theta[self.nodes.places[self.runs.first, INITIAL]]
        known, unknown = (np.roll(state, 1) for state in self.trace.after.T)
        known[first], unknown[first] = initial, 1 - initial
        return self.runs.to_rows(_sharpened(known, unknown)), self.runs.to_rows(unknown)

    def after(self) -> np.ndarray:
        """P(known) after each answer and the chance to learn from it."""
        return self.runs.to_rows(_sharpened(*self.trace.after.T))

    def smoothed(self) -> np.ndarray:
        """P(known at each answer), given the whole sequence.

        The later answers' probability is linear in `known` after the transition, and the backward sweep
        gives the slope of its logarithm. That slope weighs the two states against each other.
        """
        backward(self.nodes, self.theta, 0, len(self.runs.rows), False, self.trace, np.zeros(len(self.theta)))
        _, learn, guess, slip, forget = self.parameters
        _, known, unknown = observe(*self.before(), guess, slip, self.runs.to_rows(self.nodes.correct))
        return np.clip(known * (1 + unknown * (1 - learn - forget) * self.runs.to_rows(self.trace.slope)), 0, 1)


def _sharpened(known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Near 1, `unknown` is the precise one. Without this, rounding would decide how mastered answers rank in A'."""
    return np.where(unknown < 0.5, 1 - unknown, known)
