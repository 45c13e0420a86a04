"""Mixed models by the Laplace approximation: the likelihood that lme4's glmer maximises.

Effects are normal and independent. They fall into groups: the students, and the skills' coefficients on
each term. The parameters are each term's mean and each group's variance tau. With u the effects' deviations
from their means at the posterior mode, and H the Hessian there,

    log-likelihood = log P(answers | effects) - sum(u^2 / tau + log tau) / 2 - log det(H) / 2.

Its gradient has a closed form, and the "average information" of REML software stands in for its Hessian,
so Newton's method needs about six evaluations.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize

from ktlib.logs.log import Log
from ktlib.models.logistic.blocks import Factor, Pattern
from ktlib.models.logistic.rows import Rows, cohort_sequences, curvature, log_determinant_slope, score

MEAN_PRECISION = 1e-3  # keeps the means finite when every answer is right; moves others by 0.001 SE^2
LARGEST_VARIANCE = 400.0  # of a typical row's log-odds
TOLERANCE = 1e-6  # stop when one more step promises less log-likelihood than this


class Crossing:
    """How a log's students and skills cross, for models with q terms. Models of one grid share it."""

    def __init__(self, log: Log, q: int) -> None:
        self.runs = cohort_sequences(log)
        self.rows, self.pattern = Rows.of(log, self.runs), Pattern(log, self.runs, q)
        self.students, self.q = len(log.students), q
        self.group = np.append(np.zeros(self.students, int), np.tile(np.arange(1, q + 1), len(log.skills)))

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
    """One model's likelihood. `x` has a row per term; `varies` says which terms vary by skill."""

    def __init__(self, crossing: Crossing, x: np.ndarray, varies: np.ndarray) -> None:
        self.crossing, self.x, self.p = crossing, x, np.empty(x.shape[1])
        self.scale = np.append(1.0, np.einsum("kr,kr->k", x, x) / x.shape[1])
        free = np.append(True, varies) & (self.scale > 0)
        self.scale[self.scale == 0] = 1
        # A variance this small changes the log-likelihood by under 1e-6, and is reported as zero.
        self.floor = 1e-6 / (self.scale * x.shape[1])
        self.low = np.append(np.full(len(x), -np.inf), self.floor)
        self.high = np.append(np.full(len(x), np.inf), np.where(free, LARGEST_VARIANCE / self.scale, self.floor))

    def maximise(self, start: Point | None = None) -> Point:
        """Newton's method within the bounds, from a neighbouring model's optimum if there is one."""
        point = self._first(start)
        hessian = point.information
        for _ in range(200):
            step = self._newton_step(point, hessian)
            promise = step @ point.gradient - step @ hessian @ step / 2
            if promise < TOLERANCE and point.error < TOLERANCE:
                point.converged = True
                break
            for _ in range(30):
                parameters = np.clip(point.parameters + step, self.low, self.high)
                trial = self.evaluate(parameters, point.deviations + step @ point.response, point.factor, promise)
                if trial.objective > point.objective - point.error - trial.error - TOLERANCE / 10:
                    break
                # The variances' step counts on the means' whole step, so it must shrink faster.
                step, promise = step / np.where(np.isinf(self.low), 2, 4), promise / 2
            else:
                point.converged = promise < 1e-3
                break
            # The gradient's change is a guide to the curvature only over a short step, in what is free to move.
            moved = np.abs(trial.variance - point.variance) / np.maximum(trial.variance, point.variance)
            change = (point.gradient - trial.gradient) * np.append(np.ones(len(self.x)), moved > 1e-9)
            hessian = trial.information if promise > 0.3 or moved.max() > 0.5 else _secant(hessian, step, change)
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

    def evaluate(self, parameters: np.ndarray, u: np.ndarray, stale: Factor | None, promise: float) -> Point:
        """Find the mode from u, only as exactly as the gain that the step `promise`s calls for."""
        crossing, q = self.crossing, len(self.x)
        mean, variance = parameters[:q], parameters[q:]
        precision = 1 / variance[crossing.group]
        u, value, step, decrement, factor = self._mode(mean, variance, u, stale, max(promise / 100, 1e-8))

        students, pairs, skills = factor.covariances()
        slope = log_determinant_slope(crossing.rows, self.x, self.p, students, pairs, skills)
        # Take the last Newton step on paper: its effect on both parts is known to first order.
        u = u + step
        log_variances = np.log(variance) @ np.bincount(crossing.group)
        loglik = value + (decrement - factor.log_determinant - slope @ step - log_variances) / 2

        posterior = np.append(students, np.diagonal(skills, axis1=1, axis2=2))
        derivatives = self._derivatives(mean, u, precision, factor, factor.solve(slope) * precision / 2, posterior)
        return Point(parameters, u, factor, loglik, *derivatives, decrement)

    def _derivatives(
        self,
        mean: np.ndarray,
        u: np.ndarray,
        precision: np.ndarray,
        factor: Factor,
        drift: np.ndarray,
        posterior: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The gradient, the information and the response. `drift` is how the log-determinant bends the pull.

        Each parameter shifts the effects' prior in some direction, and its information is how far the data
        resist that shift. The variances are judged as if the means had already taken their Newton step, or a
        wrong mean would pass for a large variance.
        """
        total, q, pull = self.crossing.total, len(mean), u * precision
        member = self.crossing.group == np.arange(q + 1)[:, None]

        def resist(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            moved = np.array([factor.solve(shift * precision) for shift in shifts])
            return moved, (shifts - moved) @ (shifts * precision).T

        by_mean = total(pull - drift)[1:] - MEAN_PRECISION * mean
        with_means, of_means = resist(1.0 * member[1:])
        with_means, of_means = with_means - member[1:], of_means + MEAN_PRECISION * np.eye(q)
        pull = pull + np.linalg.solve(of_means, by_mean) @ with_means * precision + 1e-100

        spread = (1 - posterior * precision) * precision  # each effect's expected pull^2
        by_variance = total(pull**2 - spread) / 2 - total(drift * pull)
        with_variances, of_variances = resist(member * pull)
        # Rescaled so, the step is exact for a balanced design, however far off the variance is. The
        # expected information is at least half the sum of spread^2, which guards groups of few effects.
        rescale = np.sqrt(np.abs(total(spread)) / total(pull**2) / 2)
        of_variances *= np.outer(rescale, rescale)
        np.fill_diagonal(of_variances, np.maximum(np.diag(of_variances), total(spread**2) / 2))
        information = scipy.linalg.block_diag(of_means, of_variances)
        return np.append(by_mean, by_variance), information, np.vstack([with_means, with_variances])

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


def _secant(hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update, which teaches the approximation what it misses near the optimum."""
    predicted = hessian @ step
    if step @ change <= 1e-3 * (step @ predicted) or step @ predicted <= 0:
        return hessian
    return hessian + np.outer(change, change) / (step @ change) - np.outer(predicted, predicted) / (step @ predicted)
