"""Claims that are a matter of arithmetic. They need no table."""

from collections.abc import Sequence

import numpy as np

from ktlib.features.history import along
from ktlib.metrics.losses import l1_loss, zero_one_loss
from ktlib.papers.claims import AS_PRINTED, Claims, Finding, joined

CLAIMS = Claims()
ROUNDING = "Equal to the printed digits."
SLIPS_TWICE = [0, 1, 1, 1, 0, 0, 1, 1, 1]
ALL_RIGHT, ALL_WRONG = [1] * 400, [0] * 400  # long enough for every sum to reach its limit


def _after(answers: Sequence[int], term: str, decay: float, ghosts: int = 3) -> float:
    return along(answers, decay, ghosts)[term].iloc[-1]


def _weights(decay: float, length: int) -> np.ndarray:
    """The share of R's weight on the latest answer, the one before, and so on, in a history this long."""
    weights = decay ** np.arange(length)
    return weights / weights.sum()


def _near(found: Sequence[float], printed: Sequence[float], within: float) -> Finding:
    return joined(found), bool(np.allclose(found, printed, rtol=0, atol=within))


@CLAIMS.add(
    "3",
    "0-1 loss ties two models that L1 loss separates",
    "(0.48, 0.52) against (0.1, 0.9)",
    "The 0-1 losses are equal, and the bolder model's L1 loss is lower.",
)
def losses_differ() -> Finding:
    timid, bold = (0.48, 0.52), (0.1, 0.9)
    a, b, c, d = (loss((0, 1), p) for loss in (zero_one_loss, l1_loss) for p in (timid, bold))
    return f"0-1 loss {a:g} and {b:g}; L1 loss {c:g} and {d:g}", a == b and d < c


@CLAIMS.add(
    "3.2",
    "The worked values of S for the student who slips twice",
    "1.24 and 0.248 at d = 0.2; 2.19, 1.53 and 1.07 at d = 0.7",
    ROUNDING,
)
def worked_s() -> Finding:
    fast, slow = (along(SLIPS_TWICE, decay)["S"] for decay in (0.2, 0.7))
    found = [fast[5], fast[6], slow[5], slow[6], slow[7]]
    return _near(found, (1.24, 0.248, 2.19, 1.53, 1.07), 0.005)


@CLAIMS.add("3.2", "S tends to 1 / (1 − d)", "1.25 at d = 0.2, and 10 at d = 0.9", ROUNDING)
def limit_of_s() -> Finding:
    return _near([_after(ALL_RIGHT, "S", decay) for decay in (0.2, 0.9)], (1.25, 10), 0.005)


@CLAIMS.add(
    "3.2",
    "With d = 1, S and F are classic PFA's counts",
    "identical",
    "After 011100111, S is 6 and F is 3.",
)
def no_decay_is_pfa() -> Finding:
    return _near([_after(SLIPS_TWICE, term, 1) for term in "SF"], (6, 3), 1e-9)


@CLAIMS.add(
    "3.2",
    "Ghosts stop one right answer from outranking 01111",
    "three ghost failures",
    "At d = 0.7, R after 1 exceeds R after 01111 without ghosts, and not with them.",
)
def ghosts_help() -> Finding:
    a, b, c, d = (_after(answers, "R", 0.7, ghosts) for ghosts in (0, 3) for answers in ([1], [0, 1, 1, 1, 1]))
    return f"without ghosts, {a:.2f} against {b:.2f}; with them, {c:.2f} against {d:.2f}", a > b and c < d


@CLAIMS.add(
    "3.2",
    "001111 and 0011111111 have a similar R at any d",
    "similar",
    "They are within 0.1 at d = 0.2 and at d = 0.7.",
)
def similar_r() -> dict[str, Finding]:
    short, long = ([0, 0] + [1] * right for right in (4, 8))
    a, b, c, d = (_after(answers, "R", decay) for decay in (0.2, 0.7) for answers in (short, long))
    found = f"{a:.3f} and {b:.3f} at d = 0.2; {c:.3f} and {d:.3f} at d = 0.7"
    r, s = (np.array([_after(long, term, decay) / _after(short, term, decay) for decay in (0.7, 1)]) for term in "RS")
    ratios = f"at d = 0.7 and 1, the longer history's R is {joined(r)} times the other's, and its S {joined(s)} times"
    return {AS_PRINTED: (found, max(abs(a - b), abs(c - d)) <= 0.1), "R beside S": (ratios, bool((r < s).all()))}


@CLAIMS.add(
    "4.2",
    "The weights of the last six answers at d = 0.7",
    "0.340, 0.238, 0.167, 0.117, 0.082, 0.057",
    "Equal to the printed digits, in a long history.",
)
def six_weights() -> dict[str, Finding]:
    printed = 0.34, 0.238, 0.167, 0.117, 0.082, 0.057
    lengths = {AS_PRINTED: 1000, "six answers": 6}
    return {name: _near(_weights(0.7, length)[:6].tolist(), printed, 0.0005) for name, length in lengths.items()}


@CLAIMS.add(
    "4.2",
    "What one slip, or one guess, does to R and F",
    "0.7 and 0.9 after a slip; 0.3 and 0.1 after a guess",
    "Equal to the printed digits, after a long run.",
)
def one_slip() -> dict[str, Finding]:
    def compare(scale: float) -> Finding:
        found = []
        for answers in ([*ALL_RIGHT, 0], [*ALL_WRONG, 1]):
            found += [_after(answers, "R", 0.7), scale * _after(answers, "F", 0.1)]
        return _near(found, (0.7, 0.9, 0.3, 0.1), 0.05)

    return {AS_PRINTED: compare(1), "F as a share": compare(1 - 0.1)}


@CLAIMS.add(
    "6",
    "The weight on the last 5 and last 3 answers, for d from 0.6 to 0.8",
    "75–93% and 55–78%",
    "Within 1 point of the printed ranges, in a long history.",
)
def recent_weight() -> dict[str, Finding]:
    def compare(length: int) -> Finding:
        found = [_weights(decay, length)[:last].sum() for last in (5, 3) for decay in (0.8, 0.6)]
        return "{:.0%}–{:.0%} and {:.0%}–{:.0%}".format(*found), _near(found, (0.75, 0.93, 0.55, 0.78), 0.01)[1]

    return {AS_PRINTED: compare(1000), "ten answers": compare(10)}
