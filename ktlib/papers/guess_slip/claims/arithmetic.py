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
    "2",
    "The update raises P(known) after a right answer, and lowers it after an error",
    "Bayes' rule, then learning",
    "It does so from L = 0.3, with T = 0.2, G = 0.2 and S = 0.1.",
    tables=["worked"],
)
def bkt_update(worked: pd.DataFrame) -> Finding:
    right, wrong = _get(worked, ("known after a right answer", "known after an error"))
    return f"{right:.4f} after a right answer, {wrong:.4f} after an error", wrong < 0.3 < right


@CLAIMS.add(
    "3",
    "Labels use the next two actions, and the regressions use no future data",
    "N+1 and N+2",
    "Flipping answer N+1 or N+2 moves N's label, flipping N+3 does not, and none moves N's features.",
    tables=["worked"],
)
def labels_look_ahead(worked: pd.DataFrame) -> Finding:
    *label, features = _get(
        worked, [*(f"label's move with answer N+{k}" for k in (1, 2, 3)), "features' move with later answers"]
    )
    found = f"the label moves by {joined(label, '.2f')}; the features by {features:g}"
    return found, min(label[:2]) > 0 and label[2] == features == 0


@CLAIMS.add(
    "4",
    "From P(known) = 0.99, the first of three errors gets the slip label that is printed",
    "97.6%",
    ROUNDING,
    tables=["worked"],
)
def worked_label(worked: pd.DataFrame) -> Finding:
    label = worked["slip label at 0.99"].iloc[0]
    return f"{label:.1%}", abs(label - 0.976) <= 0.0005


@CLAIMS.add(
    "4",
    "A high prior makes even three errors in a row look like a slip",
    "very high",
    "The label exceeds 0.5 from P(known) = 0.99, and not from 0.5.",
    tables=["worked"],
)
def prior_drives_label(worked: pd.DataFrame) -> Finding:
    high, middle = _get(worked, ("slip label at 0.99", "slip label at 0.5"))
    return f"{high:.1%} from 0.99, {middle:.1%} from 0.5", middle < 0.5 < high


@CLAIMS.add(
    "4",
    "Slip matters less as P(known) nears 1, and guess as it nears 0",
    "Figure 1",
    "Moving the parameter from 0.05 to 0.4 changes the update less at 0.99 (or 0.01) than at 0.5.",
    tables=["worked"],
)
def extremes_matter_less(worked: pd.DataFrame) -> Finding:
    a, b, c, d = _get(
        worked, (f"effect of {at}" for at in ("slip at 0.99", "slip at 0.5", "guess at 0.01", "guess at 0.5"))
    )
    return f"slip: {a:.2f} against {b:.2f}; guess: {c:.2f} against {d:.2f}", a < b and c < d
