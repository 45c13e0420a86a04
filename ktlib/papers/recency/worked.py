"""The papers' worked examples, recomputed. They need no log."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ktlib.features.context import Context
from ktlib.features.history import along
from ktlib.metrics.losses import l1_loss, zero_one_loss
from ktlib.models.bkt.labels import contextual_labels, update
from ktlib.models.bkt.model import BKT
from ktlib.simulate.assemble import one_student

HISTORIES = {
    "Never slips": (0, 1, 1, 1, 1, 1, 1, 1, 1),
    "Slips once": (0, 1, 1, 1, 0, 1, 1, 1, 1),
    "Slips twice": (0, 1, 1, 1, 0, 0, 1, 1, 1),
    "Guesses once": (0, 0, 0, 1, 0, 0, 0, 0, 0),
}


def histories(decays: Sequence[float] = (0.2, 0.5, 0.7, 0.9, 1.0), ghosts: int = 3) -> pd.DataFrame:
    """The first paper's Figure 1. The paper prints "Slips twice"; the other patterns are ours."""
    tables = {
        (name, decay): along(answers, decay, ghosts).assign(answer=[*answers, np.nan])
        for name, answers in HISTORIES.items()
        for decay in decays
    }
    return pd.concat(tables, names=["history", "decay"]).reset_index()


def weights(decay: float, terms: int) -> np.ndarray:
    """The share of R's weight on the latest answer, the one before, and so on, in a history this long."""
    return decay ** np.arange(terms) / (decay ** np.arange(terms)).sum()


def recent_weight(decays: Sequence[float] = (0.6, 0.7, 0.8)) -> pd.DataFrame:
    """The share of R's weight on the last 3 and 5 answers, in a history of 10 and in a very long one."""
    rows = {
        decay: {
            f"last {last} of {length}": weights(decay, length)[:last].sum() for length in (10, 1000) for last in (3, 5)
        }
        for decay in decays
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("decay")


def worked_labels(known: float = 0.99, guess: float = 0.3, slip: float = 0.2, learn: float = 0.1) -> pd.DataFrame:
    """The slip label of an error and the guess label of a right answer, for each next two answers."""
    fit = BKT(fixed={"initial": known, "learn": learn, "guess": guess, "slip": slip}).fit(one_student([0]))
    rows = {
        f"{a1} {a2}": {
            f"{name} label": contextual_labels(fit, one_student([first, a1, a2]))[name][0]
            for first, name in enumerate(("slip", "guess"))
        }
        for a1, a2 in itertools.product((1, 0), repeat=2)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("next two answers")


def sensitivity(
    values: Sequence[float] = (0.05, 0.1, 0.2, 0.3, 0.4), other: float = 0.2, points: int = 101
) -> pd.DataFrame:
    """The second paper's Figure 1: P(known) after an error for several slips, and after a right answer for
    several guesses. The other parameter is held at `other`, and there is no learning.
    """
    before, tables = np.linspace(0, 1, points), {}
    for value in values:
        tables["slip", value] = pd.DataFrame({"before": before, "after": update(before, 0, other, value)})
        tables["guess", value] = pd.DataFrame({"before": before, "after": update(before, 1, value, other)})
    return pd.concat(tables, names=["parameter", "value", None]).reset_index(level=[0, 1]).reset_index(drop=True)


def knowledge(answers: Sequence[int], initial: float, learn: float, guess: float, slip: float) -> list[float]:
    """P(known) before each of some answers, and after the last."""
    return list(
        itertools.accumulate(answers, lambda known, answer: update(known, answer, guess, slip, learn), initial=initial)
    )


def worked_values() -> pd.DataFrame:
    """Every number that a claim of arithmetic rests on, as one row."""
    twice, ones, zeros = HISTORIES["Slips twice"], [1] * 400, [0] * 400

    def last(answers: Sequence[int], decay: float, term: str, ghosts: int = 3) -> float:
        return along(answers, decay, ghosts)[term].iloc[-1]

    def spread(parameter: str, before: float) -> float:
        after = sensitivity().query("parameter == @parameter and abs(before - @before) < 1e-9")["after"]
        return after.max() - after.min()

    values = {
        f"{name} of the {model} model": loss((0, 1), p)
        for name, loss in (("0-1 loss", zero_one_loss), ("L1 loss", l1_loss))
        for model, p in (("timid", (0.48, 0.52)), ("bold", (0.1, 0.9)))
    }
    values |= {f"S{t} at {d}": along(twice, d)["S"][t] for d, t in ((0.2, 5), (0.2, 6), (0.7, 5), (0.7, 6), (0.7, 7))}
    values |= {f"limit of S at {d}": last(ones, d, "S") for d in (0.2, 0.9)}
    values |= {f"{term} at 1": last(twice, 1, term) for term in "SF"}
    values |= {
        f"R of {name}, {ghosts} ghosts": last(answers, 0.7, "R", ghosts)
        for ghosts in (0, 3)
        for name, answers in (("1", [1]), ("01111", [0, 1, 1, 1, 1]))
    }
    values |= {f"R of 00 and {n} right at {d}": last([0, 0] + [1] * n, d, "R") for d in (0.2, 0.7) for n in (4, 8)}
    values |= {f"weight {k + 1} of {n}": weights(0.7, n)[k] for n in (6, 1000) for k in range(6)}
    values |= {"R after a slip": last([*ones, 0], 0.7, "R"), "R after a guess": last([*zeros, 1], 0.7, "R")}
    values |= {
        "0.9 F after a slip": 0.9 * last([*ones, 0], 0.1, "F"),
        "0.9 F after a guess": 0.9 * last([*zeros, 1], 0.1, "F"),
    }
    values |= {f"{name} at {d}": share for (d, name), share in recent_weight().stack().items()}
    values |= {
        "known after a right answer": update(0.3, 1, 0.2, 0.1, 0.2),
        "known after an error": update(0.3, 0, 0.2, 0.1, 0.2),
    }
    values |= {f"slip label at {known}": worked_labels(known)["slip label"]["0 0"] for known in (0.99, 0.5)}
    values |= {
        f"effect of {name} at {before}": spread(name, before)
        for name, near in (("slip", 0.99), ("guess", 0.01))
        for before in (0.5, near)
    }
    return pd.DataFrame([values | _reach()])


def _reach() -> dict[str, float]:
    """How far flipping a later answer moves the label, and the features, of a sequence's first action."""
    fit = BKT(fixed={"initial": 0.3, "learn": 0.2, "guess": 0.2, "slip": 0.1}).fit(one_student([0, 1]))
    logs = [one_student([0, *(k != flipped for k in (1, 2, 3))]) for flipped in range(4)]
    labels = [contextual_labels(fit, log)["slip"][0] for log in logs]
    features = np.array([Context.of(logs[0]).features(log)[0] for log in logs])
    moves = {f"label's move with answer N+{k}": abs(labels[k] - labels[0]) for k in (1, 2, 3)}
    return moves | {"features' move with later answers": np.ptp(features, axis=0).max()}
