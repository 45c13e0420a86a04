"""Penalised logistic regression on a few dense columns and many sparse ones.

Each Newton step is solved by scipy's conjugate gradients. The dense columns are strongly correlated (the
same history at several decays), so their block of the Hessian is inverted exactly as the preconditioner.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import scipy.special

BLOCK = 2**12  # rows
# Each group's variance starts here, on the scale of its term, and is pulled back as if by so many levels.
TYPICAL_VARIANCE, PRIOR_LEVELS = 0.1, 1.0
SHARED_VARIANCE, ROUNDS = 0.01, 10


class Solution(NamedTuple):
    shared: np.ndarray
    shared_variance: float
    deviations: list[np.ndarray]  # for each group of sparse columns
    variances: np.ndarray
    degrees_of_freedom: float
    objective: float  # the approximate log marginal likelihood
    converged: bool


class Regression:
    """`dense` has a row per term in single precision, the intercept first.

    Each of the `sparse` matrices is a group of columns with one variance. They are kept apart so that they
    can share their entries with `dense`, and their indices with each other.
    """

    def __init__(self, dense: np.ndarray, sparse: list[scipy.sparse.csr_array], y: np.ndarray) -> None:
        self.dense, self.sparse, self.transposed, self.y = (
            dense,
            sparse,
            [_transpose(block, block.data) for block in sparse],
            y,
        )
        # The intercept and the other shared coefficients are two more groups. A coefficient's prior
        # precision is its `unit` over its group's variance.
        widths = [1, len(dense) - 1, *(block.shape[1] for block in sparse)]
        self.group, self.cuts = np.repeat(np.arange(len(widths)), widths), np.cumsum(widths)[1:-1]
        self.size = np.array([max(np.square(block.data).sum(dtype=float) / len(y), 1e-9) for block in sparse])
        spreads = [max(row.var(dtype=float), 1e-6) for row in dense[1:]]
        self.unit = np.concatenate([[1], spreads, np.repeat(self.size, widths[2:])])

    def fit(self, shrinkage: float | None, start: Solution | None = None) -> Solution:
        """With `shrinkage` None, the variances are empirical Bayes estimates, by MacKay's fixed point.

        A `start` from a neighbouring model gives the first coefficients, and keeps its variances.
        """
        q, n = len(self.dense), len(self.y)
        typical = np.array([10, SHARED_VARIANCE, *[TYPICAL_VARIANCE] * len(self.size)])
        variances = typical if shrinkage is None else np.array([10, 1, *self.size / shrinkage])
        b, rounds = np.zeros(len(self.group)), ROUNDS * (shrinkage is None)
        if start is not None:
            b, rounds = np.concatenate([start.shared, *start.deviations]), 0
            variances = np.array([typical[0], start.shared_variance, *start.variances * self.size])
        eta, converged = self._times(b), False
        for iteration in range(100):
            precision = self.unit / variances[self.group]
            p = scipy.special.expit(eta)
            weight = p * (1 - p)
            gradient = self._transposed(self.y - p) - precision * b
            inverse = np.linalg.inv(self._dense_block(weight) + np.diag(precision[:q]))
            diagonal = self._sparse_diagonal(weight) + precision[q:]
            step = self._step(weight, precision, inverse, diagonal, gradient)
            promise, change = step @ gradient / 2, self._times(step)
            value = self._loglik(eta) - precision @ b**2 / 2
            while promise > 0.1 + 1e-6 * n and self._loglik(eta + change) - precision @ (b + step) ** 2 / 2 < value:
                step, change, promise = step / 2, change / 2, promise / 2
            b += step
            eta += change
            determined = np.bincount(
                self.group, 1 - precision * np.append(np.diag(inverse), 1 / diagonal), len(typical)
            )
            if iteration < rounds:
                found = np.bincount(self.group, self.unit * b**2, len(typical)) + PRIOR_LEVELS * typical
                variances = np.append(typical[0], (found / (determined + PRIOR_LEVELS))[1:])
            elif promise < 1e-3 + 2e-6 * n:
                converged = True
                break
        objective = value + promise - np.log(diagonal / precision[q:]).sum() / 2
        shared, *deviations = np.split(b, self.cuts)
        return Solution(
            shared, variances[1], deviations, variances[2:] / self.size, determined.sum(), objective, converged
        )

    def _step(
        self,
        weight: np.ndarray,
        precision: np.ndarray,
        inverse: np.ndarray,
        diagonal: np.ndarray,
        gradient: np.ndarray,
    ) -> np.ndarray:
        q, shape = len(inverse), (len(gradient), len(gradient))
        hessian = scipy.sparse.linalg.LinearOperator(
            shape, lambda v: self._transposed(weight * self._times(v)) + precision * v, dtype=float
        )
        preconditioner = scipy.sparse.linalg.LinearOperator(
            shape, lambda v: np.append(inverse @ v[:q], v[q:] / diagonal), dtype=float
        )
        return scipy.sparse.linalg.cg(hessian, gradient, rtol=0.02, maxiter=20, M=preconditioner)[0]

    def _times(self, b: np.ndarray) -> np.ndarray:
        shared, *deviations = np.split(b.astype(np.float32), self.cuts)
        eta = shared @ self.dense
        for block, deviation in zip(self.sparse, deviations, strict=True):
            eta += block @ deviation
        return eta

    def _transposed(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([self.dense @ values, *(block @ values for block in self.transposed)], dtype=float)

    def _sparse_diagonal(self, weight: np.ndarray) -> np.ndarray:
        return np.concatenate([[], *(_transpose(block, block.data**2) @ weight for block in self.sparse)])

    def _dense_block(self, weight: np.ndarray) -> np.ndarray:
        block = np.zeros((len(self.dense), len(self.dense)))
        for low in range(0, len(weight), BLOCK):
            part = self.dense[:, low : low + BLOCK] * np.sqrt(weight[low : low + BLOCK], dtype=float)
            block += part @ part.T
        return block

    def _loglik(self, eta: np.ndarray) -> float:
        return float(-(np.maximum(eta, 0) - self.y * eta + np.log1p(np.exp(-np.abs(eta)))).sum(dtype=float))


def _transpose(block: scipy.sparse.csr_array, entries: np.ndarray) -> scipy.sparse.csc_array:
    """The transpose with these entries. scipy's constructor would copy a view, so they are set afterwards."""
    transposed = block.T
    transposed.data = entries
    return transposed
