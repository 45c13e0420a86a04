"""Figures that explain a method, and need no log."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn

from ktlib.papers.guess_slip.worked import knowledge
from ktlib.plots.colours import GREEN, GREY, INK
from ktlib.plots.sliders import Slider, slider
from ktlib.plots.theme import Figure, finish, panels, themed


@themed
def sensitivity(table: pd.DataFrame) -> Figure:
    """Figure 1, from `worked.sensitivity`."""
    titles = {
        "slip": "After an error, for several slips",
        "guess": "After a right answer, for several guesses",
    }
    figure, parts = panels(table.assign(parameter=table["parameter"].map(titles)), "parameter", 2, 3.2, sharey=True)
    for ax, rows in parts:
        seaborn.lineplot(
            rows,
            x="before",
            y="after",
            hue=rows["value"].map("{:g}".format),
            palette="crest",
            errorbar=None,
            ax=ax,
        )
        ax.axvspan(0.1, 0.9, color=GREY, alpha=0.12, lw=0, label="within the paper's cut-offs")
    return finish(figure, "P(known) before the answer", "P(known) given the answer", columns=6)


def bkt_slider(
    answers: Sequence[int] = (0, 1, 1, 1, 0, 0, 1, 1, 1), initial: float = 0.3, learn: float = 0.1
) -> Slider:
    """P(known) and P(right) along a history, as guess and slip move."""

    def lines(guess: float, slip: float) -> np.ndarray:
        known = np.array(knowledge(answers, initial, learn, guess, slip))
        return np.array([known, known * (1 - slip) + (1 - known) * guess])

    curves = {"P(known) before the answer": (GREEN, 1), "P(right)": (INK, 1)}
    return slider(answers, {"guess": (0.05, 0.75, 0.2), "slip": (0.05, 0.75, 0.1)}, curves, lines)
