"""Figures of the study on simulated students whose state is known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ktlib.plots.colours import GREEN, GREY, INK, WINE, colour_of
from ktlib.plots.theme import Figure, finish, panels, themed


@themed
def nearness(means: pd.DataFrame) -> Figure:
    """Each model's Brier score against the true state, in each world and under each reading."""
    table = means[means["measure"] == "state_brier"]
    figure, parts = panels(table, "world", columns=2, height=2.4, sharex=True, sharey=True)
    models, readings = list(table["model"].unique()), table["reading"].unique()
    for ax, rows in parts:
        for reading, offset, fill in zip(readings, (-0.17, 0.17), (None, "white"), strict=False):
            for row in rows[rows["reading"] == reading].itertuples():
                y, colour = models.index(row.model) + offset, colour_of(row.model)
                ax.plot([row.low, row.high], [y, y], color=colour)
                ax.plot(row.value, y, "o", color=colour, mfc=fill, mew=1)
            ax.plot([], [], "o", color=INK, mfc=fill, mew=1, label=reading)
        ax.set(yticks=np.arange(len(models)), yticklabels=models, ylim=(len(models) - 0.5, -0.5))
        ax.xaxis.set_major_locator(MaxNLocator(4))
    return finish(figure, "Brier score against the simulated state (lower is better)")


@themed
def sweep(means: pd.DataFrame, cutoff_of: Mapping[str, float]) -> Figure:
    """The same score as truncation tightens. `cutoff_of` gives the cut-off of each model of the sweep."""
    table = means[means["measure"] == "state_brier"]
    figure, parts = panels(table, "world", columns=2, height=2.1, sharex=True)
    for ax, rows in parts:
        swept = rows.assign(cutoff=rows["model"].map(cutoff_of)).dropna(subset="cutoff").sort_values("cutoff")
        for reading, style, fill in zip(table["reading"].unique(), "-:", (None, "white"), strict=False):
            line = swept[swept["reading"] == reading]
            ax.fill_between(line["cutoff"], line["low"], line["high"], color=WINE, alpha=0.12, lw=0)
            ax.plot(line["cutoff"], line["value"], "o", ls=style, color=WINE, mfc=fill, mew=1, label=reading)
        for model, colour, style in (("Dirichlet", GREEN, "--"), ("Oracle, with context", GREY, "-.")):
            ax.axhline(rows.loc[rows["model"] == model, "value"].mean(), color=colour, ls=style, label=model)
    return finish(figure, "c: training keeps c < P(known) < 1 − c", "Brier score against the simulated state")
