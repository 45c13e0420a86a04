"""Figures that explain a method, and need no log."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.stats
import seaborn

from ktlib.features.history import along
from ktlib.metrics.losses import LOSSES
from ktlib.plots.colours import BLUE, GREY, INK, ORANGE, PINK, RED
from ktlib.plots.sliders import Slider, slider
from ktlib.plots.theme import Figure, finish, page, panels, themed


@themed
def histories(table: pd.DataFrame, ghosts: int = 3, highlight: float = 0.7) -> Figure:
    """Figure 1. `table` has the rows of `along` for each `history` and `decay`, with the `answer` at each `t`."""
    figure = page(5)
    grid = figure.subplots(2, table["history"].nunique(), sharex=True, sharey="row")
    decays = table["decay"].unique()
    colours = dict(zip(decays, seaborn.color_palette("crest", len(decays)), strict=True)) | {highlight: RED}
    for column, (name, rows) in zip(grid.T, table.groupby("history", sort=False), strict=True):
        answers = rows[rows["decay"] == decays[0]].dropna()
        for ax, term in zip(column, "SR", strict=True):
            for decay, line in rows.groupby("decay"):
                ax.plot(
                    line["t"],
                    line[term],
                    color=colours[decay],
                    lw=2.5 if decay == highlight else 1.2,
                    label=f"d = {decay:g}",
                )
            ax.plot(answers["t"], answers["answer"], "D", color=INK, ms=3.5, label="answer")
            if term == "R" and ghosts:
                shown = np.arange(-min(ghosts, 5) + 1, 1)
                ax.plot(shown, 0 * shown, "o", mfc="white", mec=INK, mew=0.8, ms=4, label="ghost")
        column[0].set(title=name, xticks=[1, 4, 7, 10])
    grid[0, 0].set_ylabel("S: count of successes")
    grid[1, 0].set_ylabel("R: share of successes")
    return finish(figure, "opportunity t (S and R use only the answers before t)", columns=7)


@themed
def losses(truth: float = 0.7) -> Figure:
    """The expected loss of each prediction, when the true chance of a right answer is `truth`."""
    p = np.linspace(0.02, 0.995, 196) + 1e-6
    curves = {name: truth * loss(1 - p) + (1 - truth) * loss(p) for name, loss in LOSSES.items()}
    table = pd.DataFrame(curves, pd.Index(p, name="p")).melt(var_name="loss", ignore_index=False).reset_index()
    figure, parts = panels(table, "loss", columns=4, height=2, sharex=True)
    for ax, rows in parts:
        best = rows[np.isclose(rows["value"], rows["value"].min(), rtol=1e-9)]
        ax.axvline(truth, color=GREY, ls="--", label="true chance")
        seaborn.lineplot(rows, x="p", y="value", color=BLUE, errorbar=None, ax=ax)
        ax.plot(best["p"], best["value"], color=RED, lw=3, marker="o", markevery=[0, -1], label="best predictions")
        ax.set(xlim=(0, 1.03), ylim=(0, None))
    return finish(figure, "predicted chance of a right answer", "expected loss")


@themed
def beta_density(a: float, b: float) -> Figure:
    """The first paper's Figures 11 and 12."""
    figure, x = page(2.4, 4.5), np.linspace(0, 1, 101)
    ax, density = figure.subplots(), scipy.stats.beta(a, b).pdf(x)
    ax.fill_between(x, density, color=BLUE, alpha=0.15)
    ax.plot(x, density, color=BLUE, label=f"Beta({a:g}, {b:g})")
    ax.axvline(a / (a + b), color=INK, ls="--", label="mean")
    return finish(figure, "probability", "density")


def decay_slider(
    answers: Sequence[int] = (0, 1, 1, 1, 0, 0, 1, 1, 1), ghosts: int = 3, failure_ghosts: int = 0
) -> Slider:
    """S, F and R along a history, as the decay moves."""
    top = max(sum(answers), len(answers) - sum(answers) + failure_ghosts)
    curves = {
        "S: count of successes": (PINK, top),
        "F: count of failures": (ORANGE, top),
        "R: share of successes": (BLUE, 1),
    }
    return slider(
        answers,
        {"decay": (0.0, 1.0, 0.7)},
        curves,
        lambda decay: along(answers, decay, ghosts, failure_ghosts)[[*"SFR"]].to_numpy().T,
    )
