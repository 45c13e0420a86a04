"""Claims that are a matter of arithmetic. They need no log."""

import numpy as np

from ktlib.features.context import Context
from ktlib.models.bkt.labels import contextual_labels
from ktlib.models.bkt.model import BKT
from ktlib.papers.claims import Claims, Finding, joined
from ktlib.papers.guess_slip.worked import update, worked_labels
from ktlib.simulate.assemble import one_student

CLAIMS = Claims()


@CLAIMS.add(
    "2",
    "The update raises P(known) after a right answer, and lowers it after an error",
    "Bayes' rule, then learning",
    "It does so from L = 0.3, with T = 0.2, G = 0.2 and S = 0.1.",
)
def bkt_update() -> Finding:
    right, wrong = (update(0.3, correct, guess=0.2, slip=0.1, learn=0.2) for correct in (1, 0))
    return f"{right:.4f} after a right answer, {wrong:.4f} after an error", wrong < 0.3 < right


@CLAIMS.add(
    "3",
    "Labels use the next two actions, and the regressions use no future data",
    "N+1 and N+2",
    "Flipping answer N+1 or N+2 moves N's label, flipping N+3 does not, and none moves N's features.",
)
def labels_look_ahead() -> Finding:
    logs = [one_student([0, *(k != flipped for k in (1, 2, 3))]) for flipped in range(4)]  # the first has no flip
    fit = BKT(fixed={"initial": 0.3, "learn": 0.2, "guess": 0.2, "slip": 0.1}).fit(logs[0])
    unflipped, *flipped = (contextual_labels(fit, log)["slip"][0] for log in logs)
    label = np.abs(np.subtract(flipped, unflipped))
    features = np.ptp([Context.of(logs[0]).features(log)[0] for log in logs], axis=0).max()
    found = f"the label moves by {joined(label, '.2f')}; the features by {features:g}"
    return found, min(label[:2]) > 0 and label[2] == features == 0


@CLAIMS.add(
    "4",
    "From P(known) = 0.99, the first of three errors gets the slip label that is printed",
    "97.6%",
    "Equal to the printed digits.",
)
def worked_label() -> Finding:
    label = worked_labels(0.99)["slip label"]["0 0"]
    return f"{label:.1%}", abs(label - 0.976) <= 0.0005


@CLAIMS.add(
    "4",
    "A high prior makes even three errors in a row look like a slip",
    "very high",
    "The label exceeds 0.5 from P(known) = 0.99, and not from 0.5.",
)
def prior_drives_label() -> Finding:
    high, middle = (worked_labels(known)["slip label"]["0 0"] for known in (0.99, 0.5))
    return f"{high:.1%} from 0.99, {middle:.1%} from 0.5", middle < 0.5 < high


@CLAIMS.add(
    "4",
    "Slip matters less as P(known) nears 1, and guess as it nears 0",
    "Figure 1",
    "Moving the parameter from 0.05 to 0.4 changes the update less at 0.99 (or 0.01) than at 0.5.",
)
def extremes_matter_less() -> Finding:
    a, b = (update(known, 0, guess=0.2, slip=0.4) - update(known, 0, guess=0.2, slip=0.05) for known in (0.99, 0.5))
    c, d = (update(known, 1, guess=0.05, slip=0.2) - update(known, 1, guess=0.4, slip=0.2) for known in (0.01, 0.5))
    return f"slip: {a:.2f} against {b:.2f}; guess: {c:.2f} against {d:.2f}", a < b and c < d
