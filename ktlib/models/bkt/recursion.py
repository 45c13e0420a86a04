"""The BKT recursion, and its gradient.

A student either knows a skill or does not. `initial` (L0) is the chance of knowing it at first, `learn` (T)
of learning it after an answer, and `forget` of losing it. `guess` (G) is the chance of a right answer
without it, and `slip` (S) of an error with it.

`known` and `unknown` sum to 1 but are carried apart, because 1 - known rounds to zero after a long run of
right answers, and no number of errors could then bring it back.
"""

from typing import Any, NamedTuple

import numpy as np

from ktlib.compiled import inlined, kernel, log_positive

PARAMETERS = ("initial", "learn", "guess", "slip", "forget")
INITIAL, LEARN, GUESS, SLIP, FORGET = range(5)
LIKELIHOOD, SQUARED_RIGHT, SQUARED_KNOWN = range(3)  # objectives; the last two are least squares on P(right), P(known)
TINY = 1e-150  # keeps each state possible, and the arithmetic clear of underflow


@inlined
def emissions(guess: Any, slip: Any, correct: Any) -> tuple[Any, Any]:
    """The probability of an outcome if the skill is known, and if it is not."""
    wrong = 1 - correct
    return correct * (1 - slip) + wrong * slip, correct * guess + wrong * (1 - guess)


@inlined
def observe(known: Any, unknown: Any, guess: Any, slip: Any, correct: Any) -> tuple[Any, Any, Any]:
    """Bayes' rule: the outcome's probability, and `known` and `unknown` given the outcome."""
    if_known, if_unknown = emissions(guess, slip, correct)
    p = known * if_known + unknown * if_unknown
    return p, known * if_known / p, unknown * if_unknown / p


@inlined
def transition(known: Any, unknown: Any, learn: Any, forget: Any) -> tuple[Any, Any]:
    """`known` and `unknown` after the chance to learn or forget."""
    return known * (1 - forget) + unknown * learn + TINY, known * forget + unknown * (1 - learn) + TINY


class Nodes(NamedTuple):
    """Answers in a tree or in plain sequences. `places[i]` finds node i's five parameters in one vector."""

    parent: np.ndarray
    correct: np.ndarray
    times: np.ndarray  # how many answers the node stands for
    places: np.ndarray


class Trace(NamedTuple):
    """For each node: its outcome's probability, and the states after it."""

    p: np.ndarray
    after: np.ndarray  # known and unknown, after the transition
    slope: np.ndarray  # of the objective in `known` after the transition; filled in by `backward`

    @classmethod
    def empty(cls, nodes: int) -> "Trace":
        return cls(np.empty(nodes), np.empty((nodes, 2)), np.empty(nodes))


@inlined
def before(nodes: Nodes, theta: np.ndarray, trace: Trace, i: Any) -> tuple[float, float]:
    """`known` and `unknown` before node i's answer."""
    if nodes.parent[i] < 0:
        initial = theta[nodes.places[i, INITIAL]]
        return initial + TINY, 1 - initial + TINY
    parent = np.uint32(nodes.parent[i])
    return trace.after[parent, 0], trace.after[parent, 1]


@kernel
def forward(nodes: Nodes, theta: np.ndarray, low: int, high: int, objective: int, trace: Trace) -> float:
    """Trace the nodes from `low` to `high`. Returns their log-likelihood, or minus their squared error."""
    index = nodes.places
    for i in range(np.uint64(low), np.uint64(high)):  # unsigned indices need no check for sign
        known, unknown = before(nodes, theta, trace, i)
        guess, slip = theta[index[i, GUESS]], theta[index[i, SLIP]]
        trace.p[i], known, unknown = observe(known, unknown, guess, slip, float(nodes.correct[i]))
        learn, forget = theta[index[i, LEARN]], theta[index[i, FORGET]]
        trace.after[i, 0], trace.after[i, 1] = transition(known, unknown, learn, forget)
    p, count, total = trace.p[low:high], nodes.times[low:high], 0.0
    if objective == SQUARED_KNOWN:
        for i in range(np.uint64(low), np.uint64(high)):
            total -= nodes.times[i] * (nodes.correct[i] - before(nodes, theta, trace, i)[0]) ** 2
        return total
    for r in range(len(p)):
        total += count[r] * (-((1 - p[r]) ** 2) if objective == SQUARED_RIGHT else log_positive(p[r]))
    return total


@kernel
def backward(
    nodes: Nodes, theta: np.ndarray, low: int, high: int, objective: int, trace: Trace, gradient: np.ndarray
) -> None:
    """Add the gradient of `forward`'s objective, by the chain rule from the leaves up.

    With k and u the outcome's probabilities in the two states, p = known k + unknown u, and the posterior
    is E = known k / p. So dE/dknown = k u / p^2, dE/dk = known (1 - E) / p and dE/du = -unknown E / p.
    """
    index = nodes.places
    trace.slope[low:high] = 0.0
    for node in range(high - 1, low - 1, -1):
        i = np.uint64(node)
        known, unknown = before(nodes, theta, trace, i)
        correct = float(nodes.correct[i])
        k, u = emissions(theta[index[i, GUESS]], theta[index[i, SLIP]], correct)
        inverse = 1 / trace.p[i]
        posterior, complement = known * k * inverse, unknown * u * inverse
        by_p = nodes.times[i] * (inverse if objective == LIKELIHOOD else 2 * (1 - trace.p[i]))
        by_known = 0.0
        if objective == SQUARED_KNOWN:
            by_p, by_known = 0.0, nodes.times[i] * 2 * (correct - known)
        by_posterior = trace.slope[i] * (1 - theta[index[i, LEARN]] - theta[index[i, FORGET]]) * inverse
        sign = 2 * correct - 1
        gradient[index[i, LEARN]] += trace.slope[i] * complement
        gradient[index[i, FORGET]] -= trace.slope[i] * posterior
        gradient[index[i, GUESS]] += sign * unknown * (by_p - by_posterior * posterior)
        gradient[index[i, SLIP]] -= sign * known * (by_p + by_posterior * complement)
        by_known += by_p * (k - u) + by_posterior * k * u * inverse
        if nodes.parent[i] < 0:
            gradient[index[i, INITIAL]] += by_known
        else:
            trace.slope[np.uint32(nodes.parent[i])] += by_known
