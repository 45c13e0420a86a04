"""The passes over a log's rows that a mixed model needs.

Row r, by student i on skill j, has log-odds eta = theta[i] + x[:, r] . b[j], and p = P(right). A vector of
`effects` holds every theta and then every b. Z is the matrix with eta = Z effects; it is never formed.
"""

from typing import NamedTuple

import numpy as np

from ktlib.compiled import add_scaled, dot, exp_negative, inlined, kernel
from ktlib.logs.log import Log
from ktlib.logs.sequences import Sequences, sequences_by

CHUNK = 1024  # rows whose working arrays stay in the fastest cache
COHORT = 2**15  # students whose effects and pairs stay in the processor's cache while their rows are passed


def cohort_sequences(log: Log) -> Sequences:
    """Each student's run on each skill, ordered by cohort, then by skill, then by student."""
    if len(log.students) <= COHORT:
        return log.sequences
    student = log.codes("student")
    return sequences_by(student, student // COHORT * len(log.skills) + log.codes("skill"))


class Rows(NamedTuple):
    """A log's rows in the order of `cohort_sequences`, cut into chunks that each lie within one skill."""

    y: np.ndarray
    student: np.ndarray
    pair: np.ndarray  # a pair is one student on one skill
    chunks: np.ndarray  # each chunk's first row, and then the number of rows
    skill: np.ndarray  # of each chunk
    students: int

    @classmethod
    def of(cls, log: Log, runs: Sequences) -> "Rows":
        skill = log.codes("skill")[runs.rows]
        starts = np.union1d(np.flatnonzero(skill[1:] != skill[:-1]) + 1, np.arange(0, len(log), CHUNK))
        student = log.codes("student")[runs.rows].astype(np.uint32)  # unsigned indices need no check for sign
        pair = np.cumsum(runs.first, dtype=np.uint32) - np.uint32(1)
        return cls(
            log.correct[runs.rows],
            student,
            pair,
            np.append(starts, len(log)),
            skill[starts],
            len(log.students),
        )


@inlined
def logistic(eta: float, y: float) -> tuple[float, float, float]:
    """P(right) without overflow; then a and b, where outcome y has probability exp(a) / b and 1 < b <= 2."""
    e = exp_negative(abs(eta))
    return (1.0 if eta > 0 else e) / (1 + e), y * eta - (eta if eta > 0 else 0.0), 1 + e


@inlined
def chunk_loglik(eta: np.ndarray, y: np.ndarray, p: np.ndarray) -> float:
    """The log-likelihood of at most CHUNK rows, with one logarithm for them all. Fills in p."""
    total, product = 0.0, 1.0
    for r in range(len(eta)):
        p[r], a, b = logistic(np.float64(eta[r]), y[r])
        total += a
        product *= 0.75 * b  # centred on 1, so that it stays within range
    return total - np.log(product) + len(eta) * np.log(0.75)


@inlined
def _add_transposed(rows: Rows, x: np.ndarray, chunk: int, values: np.ndarray, out: np.ndarray) -> None:
    """out += Z' values, for one chunk."""
    low, high = rows.chunks[chunk], rows.chunks[chunk + 1]
    student = rows.student[low:high]
    quarter = np.uint64(len(values) // 4)
    for first in range(quarter):  # neighbours share a student, so each sum would wait for the one before it
        for part in range(np.uint64(4)):
            out[student[first + part * quarter]] += values[first + part * quarter]
    for r in range(len(values) // 4 * 4, len(values)):
        out[student[r]] += values[r]
    for k in range(len(x)):
        out[rows.students + rows.skill[chunk] * len(x) + k] += dot(values, x[k, low:high])


@kernel
def score(rows: Rows, x: np.ndarray, effects: np.ndarray, p: np.ndarray) -> tuple[float, np.ndarray]:
    """The log-likelihood given the effects, and its gradient Z'(y - p). Fills in p."""
    loglik, gradient, work = 0.0, np.zeros(len(effects)), np.empty(CHUNK)
    for chunk in range(len(rows.skill)):
        low, high = rows.chunks[chunk], rows.chunks[chunk + 1]
        student, y, right, eta = rows.student[low:high], rows.y[low:high], p[low:high], work[: high - low]
        for r in range(len(eta)):
            eta[r] = effects[student[r]]
        for k in range(len(x)):
            add_scaled(eta, effects[rows.students + rows.skill[chunk] * len(x) + k], x[k, low:high])
        loglik += chunk_loglik(eta, y, right)
        residual = eta
        for r in range(len(eta)):
            residual[r] = y[r] - right[r]
        _add_transposed(rows, x, chunk, residual, gradient)
    return loglik, gradient


def curvature(rows: Rows, x: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of Z'WZ, with w = p(1 - p): the sum of w x for each pair, and of w x x' for each skill."""
    q = len(x)
    pairs, skills = np.zeros((q, rows.pair[-1] + 1)), np.zeros((rows.skill.max() + 1, q, q))
    _add_curvature(rows, x, p, pairs, skills)
    return pairs, skills


@kernel
def _add_curvature(rows: Rows, x: np.ndarray, p: np.ndarray, pairs: np.ndarray, skills: np.ndarray) -> None:
    q, work = len(x), np.empty(CHUNK)
    for chunk in range(len(rows.skill)):
        low, high = rows.chunks[chunk], rows.chunks[chunk + 1]
        pair, right, wx = rows.pair[low:high], p[low:high], work[: high - low]
        for k in range(q):
            term, sums = x[k, low:high], pairs[k]
            for r in range(len(wx)):
                wx[r] = right[r] * (1 - right[r]) * term[r]
            running = sums[pair[0]]
            for r in range(len(wx)):  # a running sum that restarts with each pair needs no branch
                running = running * (pair[r] == pair[max(r - 1, 0)]) + wx[r]
                sums[pair[r]] = running
            for m in range(k + 1):
                skills[rows.skill[chunk], k, m] += dot(wx, x[m, low:high])
                skills[rows.skill[chunk], m, k] = skills[rows.skill[chunk], k, m]


@kernel
def log_determinant_slope(
    rows: Rows, x: np.ndarray, p: np.ndarray, students: np.ndarray, pairs: np.ndarray, skills: np.ndarray
) -> np.ndarray:
    """The gradient of log det H in the effects, given the parts of the inverse of H = Z'WZ + precision.

    A row changes the determinant through its weight: dw/deta = w(1 - 2p), times the posterior variance of
    its eta, which is var(theta) + 2 x . cov(theta, b) + x' var(b) x.
    """
    q = len(x)
    slope, work, inner = np.zeros(rows.students + len(skills) * q), np.empty(CHUNK), np.empty(CHUNK)
    for chunk in range(len(rows.skill)):
        low, high = rows.chunks[chunk], rows.chunks[chunk + 1]
        student, pair, right = rows.student[low:high], rows.pair[low:high], p[low:high]
        variance, factor, block = work[: high - low], inner[: high - low], skills[rows.skill[chunk]]
        for r in range(len(variance)):
            variance[r] = students[student[r]]
        for k in range(q):
            term, covariance = x[k, low:high], pairs[k]
            for r in range(len(variance)):
                factor[r] = 2 * covariance[pair[r]] + block[k, k] * term[r]
            for m in range(k):
                add_scaled(factor, 2 * block[k, m], x[m, low:high])
            for r in range(len(variance)):
                variance[r] += factor[r] * term[r]
        for r in range(len(variance)):
            variance[r] *= right[r] * (1 - right[r]) * (1 - 2 * right[r])
        _add_transposed(rows, x, chunk, variance, slope)
    return slope
