"""Penalised logistic regression on a few dense columns and many sparse ones.

Each Newton step is solved by scipy's conjugate gradients. The dense columns are strongly correlated (the
same history at several decays), so their block of the Hessian is inverted exactly as the preconditioner.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import scipy.special

BLOCK = 2**13  # rows


class Solution(NamedTuple):
    shared: np.ndarray
    deviations: np.ndarray
    variances: np.ndarray  # of each group of sparse columns
    degrees_of_freedom: float
    objective: float  # the approximate log marginal likelihood
    converged: bool


class Regression:
    """`dense` has a row per term, in single precision; `group` gives each sparse column's group."""

    def __init__(
        self, dense: np.ndarray, sparse: scipy.sparse.sparray, group: np.ndarray, y: np.ndarray
    ) -> None:
        self.dense, self.sparse, self.transposed, self.group, self.y = dense, sparse, sparse.T, group, y
        self.squares = scipy.sparse.csr_array((sparse.data**2, sparse.indices, sparse.indptr), sparse.shape).T
        # Each shared coefficient has a standard normal prior on the scale of its term's typical value.
        self.shared_precision = np.array([np.mean(row**2, dtype=float) or 1.0 for row in dense])

    def fit(self, shrinkage: float | None) -> Solution:
        """With `shrinkage` None, each group's variance is the empirical Bayes one, by MacKay's update."""
        q, groups = len(self.dense), self.group.max(initial=-1) + 1
        size = np.bincount(self.group, self.squares @ np.ones(len(self.y), np.float32), groups) / len(self.y)
        size = np.maximum(size, 1e-9)
        variances = 0.2 / size if shrinkage is None else np.full(groups, 1 / shrinkage)
        b, eta, converged = np.zeros(q + len(self.group)), np.zeros(len(self.y)), False
        for iteration in range(100):
            precision = np.append(self.shared_precision, 1 / variances[self.group])
            p = scipy.special.expit(eta)
            weight = (p * (1 - p)).astype(np.float32)
            gradient = self._transposed(self.y - p) - precision * b
            block, diagonal = self._dense_block(weight), self.squares @ weight
            inverse = np.linalg.inv(block)
            step = self._step(weight, precision, inverse, diagonal, gradient)
            promise, change = step @ gradient / 2, self._times(step)
            value = self._loglik(eta) - precision @ b**2 / 2
            while promise > 0.1 and self._loglik(eta + change) - precision @ (b + step) ** 2 / 2 < value:
                step, change, promise = step / 2, change / 2, promise / 2
            b += step
            eta += change
            determined = np.bincount(self.group, diagonal / (diagonal + precision[q:]), groups)
            if promise < 1e-3 + 1e-7 * len(self.y) and (shrinkage is not None or iteration > 3):
                converged = True
                break
            if shrinkage is None and 0 < iteration < 30:
                found = np.bincount(self.group, b[q:] ** 2, groups) / np.maximum(determined, 1e-9)
                variances = np.clip(found, 1e-4 / size, 25 / size)
        objective = value + promise - np.log1p(diagonal / precision[q:]).sum() / 2
        return Solution(b[:q], b[q:], variances, q + determined.sum(), objective, converged)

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
            shape, lambda v: np.append(inverse @ v[:q], v[q:] / (diagonal + precision[q:])), dtype=float
        )
        return scipy.sparse.linalg.cg(hessian, gradient, rtol=0.02, maxiter=60, M=preconditioner)[0]

    def _times(self, b: np.ndarray) -> np.ndarray:
        b = b.astype(np.float32)
        return b[: len(self.dense)] @ self.dense + self.sparse @ b[len(self.dense) :]

    def _transposed(self, values: np.ndarray) -> np.ndarray:
        values = values.astype(np.float32, copy=False)
        return np.append(self.dense @ values, self.transposed @ values).astype(float)

    def _dense_block(self, weight: np.ndarray) -> np.ndarray:
        block = np.diag(self.shared_precision)
        for low in range(0, len(weight), BLOCK):
            part = self.dense[:, low : low + BLOCK] * np.sqrt(weight[low : low + BLOCK], dtype=float)
            block += part @ part.T
        return block

    def _loglik(self, eta: np.ndarray) -> float:
        return float(self.y @ eta - np.maximum(eta, 0).sum() - np.log1p(np.exp(-np.abs(eta))).sum())
