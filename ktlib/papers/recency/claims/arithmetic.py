"""Claims that are a matter of arithmetic. `worked` has one row, from `papers.recency.worked.worked_values`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ktlib.papers.claims import Claims, Finding, joined

CLAIMS = Claims()
ROUNDING = "Equal to the printed digits."


def _get(worked: pd.DataFrame, names: Iterable[str]) -> np.ndarray:
    return worked[list(names)].to_numpy(float)[0]


def _near(found: np.ndarray, printed: Iterable[float], within: float) -> Finding:
    return joined(found), bool(np.allclose(found, list(printed), rtol=0, atol=within))


@CLAIMS.add(
    "3",
    "0-1 loss ties two models that L1 loss separates",
    "(0.48, 0.52) against (0.1, 0.9)",
    "The 0-1 losses are equal, and the bolder model's L1 loss is lower.",
    tables=["worked"],
)
def losses_differ(worked: pd.DataFrame) -> Finding:
    a, b, c, d = _get(worked, (f"{loss} loss of the {m} model" for loss in ("0-1", "L1") for m in ("timid", "bold")))
    return f"0-1 loss {a:g} and {b:g}; L1 loss {c:g} and {d:g}", a == b and d < c


@CLAIMS.add(
    "3.2",
    "The worked values of S for the student who slips twice",
    "1.24 and 0.248 at d = 0.2; 2.19, 1.53 and 1.07 at d = 0.7",
    ROUNDING,
    tables=["worked"],
)
def worked_s(worked: pd.DataFrame) -> Finding:
    found = _get(worked, ("S5 at 0.2", "S6 at 0.2", "S5 at 0.7", "S6 at 0.7", "S7 at 0.7"))
    return _near(found, (1.24, 0.248, 2.19, 1.53, 1.07), 0.005)


@CLAIMS.add("3.2", "S tends to 1 / (1 − d)", "1.25 at d = 0.2, and 10 at d = 0.9", ROUNDING, tables=["worked"])
def limit_of_s(worked: pd.DataFrame) -> Finding:
    return _near(_get(worked, ("limit of S at 0.2", "limit of S at 0.9")), (1.25, 10), 0.005)


@CLAIMS.add(
    "3.2",
    "With d = 1, S and F are classic PFA's counts",
    "identical",
    "After 011100111, S is 6 and F is 3.",
    tables=["worked"],
)
def no_decay_is_pfa(worked: pd.DataFrame) -> Finding:
    return _near(_get(worked, ("S at 1", "F at 1")), (6, 3), 1e-9)


@CLAIMS.add(
    "3.2",
    "Ghosts stop one right answer from outranking 01111",
    "three ghost failures",
    "At d = 0.7, R after 1 exceeds R after 01111 without ghosts, and not with them.",
    tables=["worked"],
)
def ghosts_help(worked: pd.DataFrame) -> Finding:
    a, b, c, d = _get(worked, (f"R of {history}, {n} ghosts" for n in (0, 3) for history in ("1", "01111")))
    return f"without ghosts, {a:.2f} against {b:.2f}; with them, {c:.2f} against {d:.2f}", a > b and c < d


@CLAIMS.add(
    "3.2",
    "001111 and 0011111111 have a similar R at any d",
    "similar",
    "They are within 0.1 at d = 0.2 and at d = 0.7.",
    tables=["worked"],
)
def similar_r(worked: pd.DataFrame) -> Finding:
    a, b, c, d = _get(worked, (f"R of 00 and {n} right at {decay}" for decay in (0.2, 0.7) for n in (4, 8)))
    return f"{a:.3f} and {b:.3f} at d = 0.2; {c:.3f} and {d:.3f} at d = 0.7", max(abs(a - b), abs(c - d)) <= 0.1


@CLAIMS.add(
    "4.2",
    "The weights of the last six answers at d = 0.7",
    "0.340, 0.238, 0.167, 0.117, 0.082, 0.057",
    "Equal to the printed digits, when the weights are normalised over those six.",
    tables=["worked"],
)
def six_weights(worked: pd.DataFrame) -> Finding:
    found, holds = _near(
        _get(worked, (f"weight {k} of 6" for k in range(1, 7))),
        (0.34, 0.238, 0.167, 0.117, 0.082, 0.057),
        0.0005,
    )
    return f"{found}; in a long history the first is {worked['weight 1 of 1000'].iloc[0]:.3f}", holds


@CLAIMS.add(
    "4.2",
    "What one slip, or one guess, does to R and F",
    "0.7 and 0.9 after a slip; 0.3 and 0.1 after a guess",
    "Equal to the printed digits after a long run, reading the paper's F as (1 − d)F.",
    tables=["worked"],
)
def one_slip(worked: pd.DataFrame) -> Finding:
    found = _get(worked, (f"{term} after a {event}" for event in ("slip", "guess") for term in ("R", "0.9 F")))
    return _near(found, (0.7, 0.9, 0.3, 0.1), 0.05)


@CLAIMS.add(
    "6",
    "The weight on the last 5 and last 3 answers, for d from 0.6 to 0.8",
    "75–93% and 55–78%",
    "Within 1 point of the printed ranges in a long history, as the paper states no window.",
    tables=["worked"],
)
def recent_weight(worked: pd.DataFrame) -> Finding:
    long, short = (_get(worked, (f"last {k} of {n} at {d}" for k in (5, 3) for d in (0.8, 0.6))) for n in (1000, 10))
    ranges = "{:.0%}–{:.0%} and {:.0%}–{:.0%}"
    found = f"{ranges.format(*long)}; over 10 answers, {ranges.format(*short)}"
    return found, _near(long, (0.75, 0.93, 0.55, 0.78), 0.01)[1]
