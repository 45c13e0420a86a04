"""Figures that explain a method, and need no log."""

from collections.abc import Mapping, Sequence

import numpy as np

from ktlib.plots.colours import BLUE, GREEN, GREY, ORANGE, WINE
from ktlib.plots.theme import Figure, finish, page, themed


@themed
def knowledge(answers: Sequence[int], curves: Mapping[str, Sequence[float]]) -> Figure:
    """Estimates of P(known) along one student's answers.

    Args:
        answers: The outcomes in order, 0 or 1.
        curves: Up to four estimates by name. Each starts before the first answer.

    Returns:
        A matplotlib figure, which shows itself in a notebook.

    Example:
        >>> import ktlib as kt
        >>> kt.plots.knowledge([0, 1, 1], {"BKT": [0.3, 0.2, 0.6]}).savefig("knowledge.svg")
    """
    figure = page(2.9, 6.5)
    ax = figure.subplots()
    for (name, known), colour, marker in zip(curves.items(), (GREEN, WINE, ORANGE, BLUE), "os^v", strict=False):
        ax.plot(np.arange(1, len(known) + 1), known, marker=marker, color=colour, label=name)
    ax.axhline(0.95, color=GREY, ls="--", label="mastery at 0.95")
    ax.set_xticks(
        np.arange(1, len(answers) + 1),
        [f"{t}\n{'right' if x else 'wrong'}" for t, x in enumerate(answers, 1)],
    )
    ax.set_ylim(0, 1.04)
    return finish(figure, "opportunity, and its answer", "P(known)")
