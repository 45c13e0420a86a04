"""Mixed models by the Laplace approximation: the likelihood that lme4's glmer maximises.

Effects are normal and independent. They fall into groups: the students, and the skills' coefficients on
each term. The parameters are each term's mean and each group's variance tau. With u the effects' deviations
from their means at the posterior mode, and H the Hessian there,

    log-likelihood = log P(answers | effects) - sum(u^2 / tau + log tau) / 2 - log det(H) / 2.

Its gradient has a closed form, and the "average information" of REML software stands in for its Hessian,
so Newton's method needs about six evaluations. Both are written in terms of each effect's pull on its prior, u / tau.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.optimize

from ktlib.logs.log import Log
from ktlib.models.logistic.blocks import Factor, Pattern
from ktlib.models.logistic.rows import Rows, cohort_sequences, curvature, log_determinant_slope, score

MEAN_PRECISION = 1e-3  # keeps the means finite when every answer is right; moves others by 0.001 SE^2
LARGEST_VARIANCE = 400.0  # of a typical row's log-odds
TOLERANCE = 1e-6  # stop when one more step would gain less log-likelihood than this


class Crossing:
    """How a log's students and skills cross, for models with q terms. Models of one grid share it."""

    def __init__(self, log: Log, q: int) -> None:
        self.runs = cohort_sequences(log)
        self.rows, self.pattern = Rows.of(log, self.runs), Pattern(log, self.runs, q)
        self.students, self.q = len(log.students), q
        self.group = np.append(np.zeros(self.students, int), np.tile(np.arange(1, q + 1), len(log.skills)))
        self.members = self.group == np.arange(q + 1)[:, None]  # a row for each group

    def factor(self, pairs: np.ndarray, skills: np.ndarray, student_precision: float, precision: np.ndarray) -> Factor:
        """Factorise the data's curvature plus the effects' precision. The first term is the intercept."""
        students = np.bincount(self.pattern.student, pairs[0]) + student_precision
        return Factor(self.pattern, students, pairs, skills + precision)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each group of effects."""
        return np.bincount(self.group, values)

    def spread(self, mean: np.ndarray) -> np.ndarray:
        """Each effect's prior mean."""
        return np.append(0.0, mean)[self.group]


class Derivatives(NamedTuple):
    """Of the log-likelihood, by some of the parameters."""

    gradient: np.ndarray
    information: np.ndarray
    response: np.ndarray  # how the deviations move with each parameter


@dataclass
class Point:
    """The approximate likelihood, and all that is known, at one value of the parameters."""

    parameters: np.ndarray  # q means, then q + 1 variances
    deviations: np.ndarray
    factor: Factor
    loglik: float
    gradient: np.ndarray
    information: np.ndarray
    response: np.ndarray  # how the deviations move with each parameter
    error: float  # roughly, how far `loglik` may be off because the mode is not exact
    converged: bool = False

    @property
    def mean(self) -> np.ndarray:
        return self.parameters[: len(self.parameters) // 2]

    @property
    def variance(self) -> np.ndarray:
        return self.parameters[len(self.parameters) // 2 :]

    @property
    def objective(self) -> float:
        return self.loglik - MEAN_PRECISION * (self.mean @ self.mean) / 2


class Laplace:
    """One model's likelihood. `x` has a row per term; `varies` says which terms vary by skill.

    Without `slope_means`, every mean but the intercept's is held at zero.
    """

    def __init__(self, crossing: Crossing, x: np.ndarray, varies: np.ndarray, slope_means: bool = True) -> None:
        self.crossing, self.x, self.p = crossing, x, np.empty(x.shape[1])
        self.has_mean = (np.arange(len(x)) == 0) | slope_means
        self.scale = np.append(1.0, np.einsum("kr,kr->k", x, x) / x.shape[1])
        free = np.append(True, varies) & (self.scale > 0)
        self.scale[self.scale == 0] = 1
        # A variance this small changes the log-likelihood by under 1e-6, and is reported as zero.
        self.floor = 1e-6 / (self.scale * x.shape[1])
        largest_mean = np.where(self.has_mean, np.inf, 0)
        self.low = np.append(-largest_mean, self.floor)
        self.high = np.append(largest_mean, np.where(free, LARGEST_VARIANCE / self.scale, self.floor))

    def maximise(self, start: Point | None = None) -> Point:
        """Newton's method within the bounds, from a neighbouring model's optimum if there is one."""
        point = self._first(start)
        hessian = point.information
        for _ in range(200):
            step = self._newton_step(point, hessian)
            gain = step @ point.gradient - step @ hessian @ step / 2  # as the quadratic model predicts it
            if gain < TOLERANCE and point.error < TOLERANCE:
                point.converged = True
                break
            if start is not None and gain > -point.objective:  # a likelihood above 1: that optimum was no neighbour
                return self.maximise()
            for _ in range(30):
                parameters = np.clip(point.parameters + step, self.low, self.high)
                trial = self.evaluate(parameters, point.deviations + step @ point.response, point.factor, gain)
                if trial.objective > point.objective - point.error - trial.error - TOLERANCE / 10:
                    break
                # The variances' step counts on the means' whole step, so it must shrink faster.
                step, gain = step / np.where(np.isinf(self.low), 2, 4), gain / 2
            else:
                point.converged = gain < 1e-3
                break
            # The gradient's change is a guide to the curvature only over a short step, in what is free to move.
            moved = np.abs(trial.variance - point.variance) / np.maximum(trial.variance, point.variance)
            change = (point.gradient - trial.gradient) * np.append(self.has_mean, moved > 1e-9)
            hessian = trial.information if gain > 0.3 or moved.max() > 0.5 else _secant(hessian, step, change)
            point = trial
        return point

    def _first(self, start: Point | None) -> Point:
        if start is not None:
            return self.evaluate(np.clip(start.parameters, self.low, self.high), start.deviations, None, 100.0)
        right = (self.crossing.rows.y.sum(dtype=int) + 1) / (len(self.p) + 2)
        mean = np.append(np.log(right / (1 - right)), np.zeros(len(self.x) - 1))
        parameters = np.clip(np.append(mean, 0.5 / self.scale), self.low, self.high)
        return self.evaluate(parameters, np.zeros(len(self.crossing.group)), None, len(self.p) / 10)

    def _newton_step(self, point: Point, hessian: np.ndarray) -> np.ndarray:
        """The best step under a quadratic model that stays within the bounds."""
        free = self.low < self.high
        unit = np.sqrt(np.abs(np.diag(hessian)[free]) + 1e-12)
        values, vectors = np.linalg.eigh(hessian[np.ix_(free, free)] / np.outer(unit, unit))
        root = np.sqrt(np.maximum(values, 1e-8))
        bounds = [(bound - point.parameters)[free] * unit for bound in (self.low, self.high)]
        target = vectors.T @ (point.gradient[free] / unit) / root
        step = np.zeros(len(free))
        step[free] = scipy.optimize.lsq_linear((vectors * root).T, target, bounds, method="bvls").x / unit
        return step

    def evaluate(self, parameters: np.ndarray, u: np.ndarray, stale: Factor | None, gain: float) -> Point:
        """Find the mode from u, only as exactly as a step with this predicted `gain` calls for."""
        crossing, q = self.crossing, len(self.x)
        mean, variance = parameters[:q], parameters[q:]
        precision = 1 / variance[crossing.group]
        u, value, step, decrement, factor = self._mode(mean, variance, u, stale, max(gain / 100, 1e-8))

        students, pairs, skills = factor.covariances()
        slope = log_determinant_slope(crossing.rows, self.x, self.p, students, pairs, skills)
        # Take the last Newton step on paper: its effect on both parts is known to first order.
        u = u + step
        log_variances = np.log(variance) @ np.bincount(crossing.group)
        loglik = value + (decrement - factor.log_determinant - slope @ step - log_variances) / 2

        posterior = np.append(students, np.diagonal(skills, axis1=1, axis2=2))
        drift = factor.solve(slope) * precision / 2  # how log det(H) / 2 changes as each effect's prior shifts
        means = self._by_means(mean, u * precision, drift, precision, factor)
        # The variances are judged as if the means had taken their Newton step, or a wrong mean would pass for spread.
        free = self.has_mean
        mean_step = np.linalg.solve(means.information[np.ix_(free, free)], means.gradient[free])
        pull = u * precision + mean_step @ means.response[free] * precision + 1e-100
        variances = self._by_variances(pull, drift, posterior, precision, factor)
        gradients, informations, responses = zip(means, variances, strict=True)
        information = scipy.linalg.block_diag(*informations)
        return Point(parameters, u, factor, loglik, np.hstack(gradients), information, np.vstack(responses), decrement)

    def _by_means(
        self, mean: np.ndarray, pull: np.ndarray, drift: np.ndarray, precision: np.ndarray, factor: Factor
    ) -> Derivatives:
        """Raising a mean by 1 shifts the prior of each effect in its group by 1.

        The log prior gains the group's total pull, and the log-determinant takes back its total drift. The
        deviations are measured from the mean, so they move by 1 less than the effects do.
        """
        shifts = 1.0 * self.crossing.members[1:]
        gradient = self.crossing.total(pull - drift)[1:] - MEAN_PRECISION * mean
        moved, information = _shift_prior(shifts, precision, factor)
        return Derivatives(gradient, information + MEAN_PRECISION * np.eye(len(mean)), moved - shifts)

    def _by_variances(
        self, pull: np.ndarray, drift: np.ndarray, posterior: np.ndarray, precision: np.ndarray, factor: Factor
    ) -> Derivatives:
        """Raising a variance tau by 1 moves the mode as would a shift of each effect's prior by its pull, u / tau.

        With v an effect's `posterior` variance, its pull^2 is expected to be (1 - v / tau) / tau. The gradient is
        half the group's excess over that, less what the shift costs in drift.
        """
        total, expected = self.crossing.total, (1 - posterior * precision) * precision
        gradient = total(pull**2 - expected) / 2 - total(drift * pull)
        moved, information = _shift_prior(self.crossing.members * pull, precision, factor)
        # Rescaled so, the step is exact for a balanced design, however far off the variance is. The
        # expected information is at least half the sum of expected^2, which guards groups of few effects.
        rescale = np.sqrt(np.abs(total(expected)) / total(pull**2) / 2)
        information *= np.outer(rescale, rescale)
        np.fill_diagonal(information, np.maximum(np.diag(information), total(expected**2) / 2))
        return Derivatives(gradient, information, moved)

    def _mode(
        self, mean: np.ndarray, variance: np.ndarray, u: np.ndarray, factor: Factor | None, tolerance: float
    ) -> tuple[np.ndarray, float, np.ndarray, float, Factor]:
        """Newton's method for the effects. An old factor is far cheaper, and is kept while it works."""
        crossing = self.crossing
        centre, precision = crossing.spread(mean), 1 / variance[crossing.group]
        step, best, last = np.zeros(len(u)), -np.inf, np.inf
        for attempts_left in range(200, -1, -1):
            loglik, gradient = score(crossing.rows, self.x, centre + u + step, self.p)
            value = loglik - precision @ (u + step) ** 2 / 2
            if value < best - 1e-12 * (1 - best) and attempts_left:
                step, factor = step / 4, None
                continue
            u, best = u + step, value
            gradient -= precision * u
            if factor is not None:
                step = factor.solve(gradient)
                if tolerance < step @ gradient < last / 4 and attempts_left:
                    last = step @ gradient
                    continue
            sums = curvature(crossing.rows, self.x, self.p)
            factor = crossing.factor(*sums, 1 / variance[0], np.diag(1 / variance[1:]))
            step = factor.solve(gradient)
            if (last := step @ gradient) < 3 * tolerance:
                break
        assert factor is not None
        return u, best, step, last, factor


def _shift_prior(shifts: np.ndarray, precision: np.ndarray, factor: Factor) -> tuple[np.ndarray, np.ndarray]:
    """How far the effects follow each shift d of their prior's centre, and the information about those shifts.

    With P the prior's precision, the mode moves by m = H^-1 P d. The data hold it back by d - m, which strains the
    prior, so the log-likelihood curves by (d - m)' P d.
    """
    moved = np.array([factor.solve(shift * precision) for shift in shifts])
    return moved, (shifts - moved) @ (shifts * precision).T


def _secant(hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update, which teaches the approximation what it misses near the optimum."""
    predicted = hessian @ step
    if step @ change <= 1e-3 * (step @ predicted) or step @ predicted <= 0:
        return hessian
    return hessian + np.outer(change, change) / (step @ change) - np.outer(predicted, predicted) / (step @ predicted)
