"""Each skill's parameters, by a quasi-Newton method from several starts.

A sweep of one skill takes microseconds, so a library optimiser would spend most of the time in its own
overhead. This one is compiled with the sweep. It writes a bounded parameter as low + (high - low) sin(z)^2:
the problem in z has no bounds, and its curvature is nearly the same everywhere.
"""

from typing import NamedTuple

import numpy as np

from ktlib.compiled import add_scaled, dot, inlined, kernel
from ktlib.models.bkt.recursion import Nodes, Trace, backward, forward
from ktlib.parallel import run_jobs

MEMORY = 12  # steps that L-BFGS remembers
NODES_PER_JOB = 200_000


class Free(NamedTuple):
    """The parameters to estimate, in order of skill. The prior is a log(theta) + b log(1 - theta)."""

    place: np.ndarray  # in the vector of all parameters
    low: np.ndarray
    high: np.ndarray
    a: np.ndarray
    b: np.ndarray
    uses: np.ndarray  # the answers that inform it, which sets the size of the first step
    starts: np.ndarray  # each skill's first entry, and then their number


class Problem(NamedTuple):
    nodes: Nodes
    starts: np.ndarray  # each skill's first node, and then their number
    free: Free
    objective: int  # one of those in `recursion`


class Memory(NamedTuple):
    """The last steps of a climb, a row each. The newest takes the place of the oldest."""

    steps: np.ndarray
    falls: np.ndarray  # in the slope, over each step
    weights: np.ndarray  # room for `_aim` to work in


def maximise(problem: Problem, theta: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best parameters found from each row of `guesses`, and whether each skill converged."""
    skills = len(problem.starts) - 1
    theta, converged, trace = theta.copy(), np.zeros(skills, bool), Trace.empty(problem.starts[-1])
    gradient, guesses = np.zeros(len(theta)), np.ascontiguousarray(guesses, float)
    cuts = np.unique(problem.starts[:-1] // NODES_PER_JOB, return_index=True)[1]
    run_jobs(
        lambda span: _maximise(problem, *span, guesses, theta, gradient, trace, converged),
        zip(cuts, [*cuts[1:], skills], strict=True),
        local=True,  # the jobs write to separate parts of the same arrays
    )
    return theta, converged


@kernel
def _maximise(
    problem: Problem, first: int, last: int, guesses: np.ndarray,
    theta: np.ndarray, gradient: np.ndarray, trace: Trace, converged: np.ndarray,
) -> None:  # fmt: skip
    free = problem.free
    for skill in range(first, last):
        offset, size = free.starts[skill], free.starts[skill + 1] - free.starts[skill]
        z, best_z, best = np.empty(size), np.full(size, np.inf), -np.inf
        for guess in guesses:
            for k in range(size):
                share = (guess[offset + k] - free.low[offset + k]) / (free.high[offset + k] - free.low[offset + k])
                z[k] = np.arcsin(np.sqrt(min(max(share, 0.001), 0.999)))  # the slope in z is 0 on a bound
            value, done = _climb(problem, skill, z, best_z, best, theta, gradient, trace)
            if value > best + 1e-7:
                best, converged[skill] = value, done
                z, best_z = best_z, z
        for k in range(size):
            share = np.sin(best_z[k]) ** 2
            share = share if 1e-7 < share < 1 - 1e-7 else np.rint(share)
            theta[free.place[offset + k]] = (1 - share) * free.low[offset + k] + share * free.high[offset + k]


@inlined
def _climb(
    problem: Problem, skill: int, z: np.ndarray, best_z: np.ndarray, best: float,
    theta: np.ndarray, gradient: np.ndarray, trace: Trace,
) -> tuple[float, bool]:  # fmt: skip
    """Move z uphill by L-BFGS with backtracking. Returns the value reached, and whether that is a top.

    Each step goes `length` along `direction`, where the objective starts to rise at `rate`. A climb gives up once
    it is plainly on its way to the best optimum so far.
    """
    size, uses = len(z), problem.free.uses[problem.free.starts[skill] :]
    memory = Memory(np.empty((MEMORY, size)), np.empty((MEMORY, size)), np.empty(MEMORY))
    slope, new_slope, direction = np.zeros(size), np.empty(size), np.zeros(size)
    value, stored, scale, rate, length = -np.inf, 0, 1.0, 0.0, 1.0
    for _ in range(1000 + 20 * size):
        trial = _objective(problem, skill, z, new_slope, theta, gradient, trace)
        if not trial >= value + 1e-4 * length * rate:
            shorter = _shorter(length, rate, value, trial)
            add_scaled(z, shorter - length, direction)
            length = shorter
            if length < 1e-9:
                return value, rate < 1e-3
            continue
        gain, value = trial - value, trial
        if value < best and _distance(z, best_z) < 0.02:
            return value, False
        curve, norm = _curvature(length, direction, slope, new_slope, uses)
        if curve > 1e-14:
            _remember(memory, stored % MEMORY, length, direction, slope, new_slope)
            stored, scale = stored + 1, curve / norm
        elif gain < np.inf:
            stored, scale = 0, scale * 4  # the surface curves the wrong way here, so hurry on
        slope, new_slope = new_slope, slope
        _aim(direction, slope, memory, stored, scale, uses)
        rate, length = dot(direction, slope), _first_length(direction)
        if rate < 1e-6 and gain < 1e-4:
            return value, True
        add_scaled(z, length, direction)
    return value, False


@inlined
def _first_length(direction: np.ndarray) -> float:
    """The whole step, unless that moves some z by more than 0.4, a quarter of the way between its bounds."""
    length = 1.0
    for k in range(len(direction)):
        length = min(length, 0.4 / abs(direction[k]))
    return length


@inlined
def _shorter(length: float, rate: float, value: float, trial: float) -> float:
    """The length to try after a step that fell short: from a tenth to a half of it.

    The parabola value + rate x - c x^2 meets `trial` at `length` if c = shortfall / length^2. Its top is at rate / 2c.
    """
    shortfall = value + length * rate - trial
    return length * min(0.5, max(0.1, length * rate / (2 * shortfall)))


@inlined
def _distance(z: np.ndarray, other: np.ndarray) -> float:
    """The largest difference in a parameter, as a share of its range."""
    distance = 0.0
    for k in range(len(z)):
        distance = max(distance, abs(np.sin(z[k]) ** 2 - np.sin(other[k]) ** 2))
    return distance


@inlined
def _curvature(
    length: float, direction: np.ndarray, slope: np.ndarray, new_slope: np.ndarray, uses: np.ndarray
) -> tuple[float, float]:
    """For a step s over which the slope fell by y: s'y, which is positive near a top, and y' diag(1 / uses) y.

    Their ratio is the `scale` at which scale / uses best stands for the inverse curvature, by taking y to s.
    """
    curve, norm = 0.0, 0.0
    for k in range(len(direction)):
        curve += length * direction[k] * (slope[k] - new_slope[k])
        norm += (slope[k] - new_slope[k]) ** 2 / uses[k]
    return curve, norm


@inlined
def _remember(
    memory: Memory, slot: int, length: float, direction: np.ndarray, slope: np.ndarray, new_slope: np.ndarray
) -> None:
    for k in range(len(direction)):
        memory.steps[slot, k], memory.falls[slot, k] = length * direction[k], slope[k] - new_slope[k]


@inlined
def _aim(direction: np.ndarray, slope: np.ndarray, memory: Memory, stored: int, scale: float, uses: np.ndarray) -> None:
    """Fill in H slope, where H is the inverse curvature that the `stored` steps imply.

    H starts as scale / uses. Each step s, with its fall y, turns it into V'HV + ss' / s'y, where V = I - ys' / s'y,
    so that Hy = s. The first loop applies each V, newest first. The second applies each V' and adds each last term.
    """
    steps, falls, weights = memory
    for k in range(len(slope)):
        direction[k] = slope[k]
    for age in range(min(stored, MEMORY)):
        slot = (stored - 1 - age) % MEMORY
        weights[slot] = dot(steps[slot], direction) / dot(steps[slot], falls[slot])
        add_scaled(direction, -weights[slot], falls[slot])
    for k in range(len(slope)):
        direction[k] *= scale / uses[k]
    for age in range(min(stored, MEMORY) - 1, -1, -1):
        slot = (stored - 1 - age) % MEMORY
        back = dot(falls[slot], direction) / dot(steps[slot], falls[slot])
        add_scaled(direction, weights[slot] - back, steps[slot])


@inlined
def _objective(
    problem: Problem, skill: int, z: np.ndarray, slope: np.ndarray,
    theta: np.ndarray, gradient: np.ndarray, trace: Trace,
) -> float:  # fmt: skip
    """One skill's objective with its prior. Fills in the slope in z."""
    free, offset = problem.free, problem.free.starts[skill]
    for k in range(len(z)):
        j = offset + k
        theta[free.place[j]] = free.low[j] + (free.high[j] - free.low[j]) * np.sin(z[k]) ** 2
        gradient[free.place[j]] = 0.0
    low, high = problem.starts[skill], problem.starts[skill + 1]
    value = forward(problem.nodes, theta, low, high, problem.objective, trace)
    backward(problem.nodes, theta, low, high, problem.objective, trace, gradient)
    for k in range(len(z)):
        j = offset + k
        found = theta[free.place[j]]
        value += free.a[j] * np.log(found) + free.b[j] * np.log(1 - found)
        by_theta = gradient[free.place[j]] + free.a[j] / found - free.b[j] / (1 - found)
        slope[k] = by_theta * (free.high[j] - free.low[j]) * np.sin(2 * z[k])
    return value
