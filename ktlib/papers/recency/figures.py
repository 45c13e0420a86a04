"""The first paper's figures of results."""

import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from ktlib.papers.claims import AS_PRINTED
from ktlib.papers.recency.grid import figure_models
from ktlib.plots.colours import BLUE, GREY, INK, ORANGE, RED, colour_of
from ktlib.plots.theme import Figure, finish, page, panels, shortened, themed, wrapped

HEADLINE_TABLE = "recency_gain"
NAMED_SKILLS = 60  # beyond this many, Figure 6 shows no names


@themed
def aic(grid: pd.DataFrame, number: int) -> Figure:
    """Figure 2, 3, 4 or 5, from `decay_grid`. AIC is shown above that of each panel's best model."""
    figure, parts = panels(grid, height=2.3)
    tables = [figure_models(rows, number).reset_index(drop=True) for _, rows in parts]
    # The panels share one legend, though their logs may have been run on different grids.
    series = sorted({name for table in tables for name in table["series"]})
    shades, markers = seaborn.color_palette("crest", len(series)), "osDXvP*" * len(series)
    for (ax, _), shown in zip(parts, tables, strict=True):
        shown["aic"] -= shown["aic"].min()
        for name, line in shown.sort_values("decay").groupby("series"):
            colour, marker = shades[series.index(name)] if number == 5 else colour_of(name), markers[series.index(name)]
            if line["decay"].isna().all():
                ax.axhline(line["aic"].iloc[0], color=colour, ls=":", lw=1.8, label=name)
            else:
                dashes = "--" if number == 4 and "," in name else "-"
                ax.plot(line["decay"], line["aic"], color=colour, marker=marker, ms=3.5, ls=dashes, label=name)
        best = shown[shown["aic"] == 0].head(1).fillna({"decay": 1})
        ax.plot(best["decay"], best["aic"], "^", color=RED, ms=9, label="best", zorder=5)
        ax.set_xticks([0, 0.5, 1])
        if number == 5:  # the worst pairs would flatten the valley
            ax.set_yscale("symlog", linthresh=10, linscale=0.5)
            ax.set_ylim(bottom=-3)
        else:
            ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    label = {4: "failure decay (solid lines: the success decay is the same)", 5: "failure decay"}.get(number, "decay")
    return finish(figure, label, "AIC above the best (lower is better)", columns=3 if number > 3 else 5)


@themed
def headline(table: pd.DataFrame) -> Figure:
    """Whether recency helps on each real log, from the table `recency_gain`. It is narrow enough for a phone."""
    rows = table[(table["reading"] == AS_PRINTED) & (table["evidence"] != "simulated stand-in")]
    classic_loss = rows["value"] - rows["difference"]
    saved = -rows[["difference", "low", "high"]].div(classic_loss, axis=0).sort_values("difference")
    names = rows["log"].str.removesuffix(" (recorded)").loc[saved.index]
    colours = np.select([saved["low"] < 0, saved["high"] > 0], [ORANGE, BLUE], GREY)

    figure = page(1.5 + 0.28 * len(rows), width=4.2)
    ax, y = figure.subplots(), np.arange(len(rows))
    ax.barh(y, saved["difference"], height=0.65, color=colours)
    ax.hlines(y, saved["low"], saved["high"], color=INK, lw=1.4)
    ax.axvline(0, color=INK, lw=1)
    ax.set_yticks(y, shortened(names, 22), fontsize=10)
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    ax.xaxis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5, 10]), major_formatter=lambda x, _: f"{100 * x:g}%")
    ax.tick_params(axis="x", labelsize=10)
    better = (saved["high"] > 0).sum()
    figure.suptitle(
        f"Weighting recent answers predicts\nclearly better on {better} of {len(rows)} real logs",
        size=12,
        weight="bold",
    )
    figure.supxlabel("Prediction error saved on new students\n(log loss, R-PFA against PFA, 95% intervals)", size=10)
    return figure


@themed
def failure_decays(table: pd.DataFrame) -> Figure:
    """Each log's tuned failure decay under each variation, of which the first is the log unchanged."""
    figure, parts = panels(table, height=2.0, sharex=True, sharey=True)
    variations = pd.Index(table["variation"].unique())
    for ax, rows in parts:
        y, decay = variations.get_indexer(rows["variation"]), rows["failure_decay"]
        ax.axvline(0.1, color=RED, ls="--", lw=1, label="the paper's failure decay")
        ax.axvline(decay.iloc[0], color=GREY, lw=1, label="failure decay, unchanged")
        ax.plot(rows["success_decay"], y, "x", color=ORANGE, ms=4, mew=1.2, label="success decay")
        ax.hlines(y, rows["failure_low"], rows["failure_high"], color=BLUE, lw=1.4)
        ax.scatter(decay, y, s=18, c=np.where(rows["converged"], BLUE, "white"), edgecolors=BLUE, zorder=3)
        ax.set(xlim=(-0.04, 1.04), xticks=[0, 0.5, 1], ylim=(len(variations) - 0.5, -0.5), ylabel="")
        ax.set_yticks(range(len(variations)), variations)
    return finish(figure, "tuned decay (dots: the failure decay)")


@themed
def skill_intervals(posterior: pd.DataFrame) -> Figure:
    """Figure 6: a row of panels for each log, with the easiest skills at the top. Only the first has names."""
    logs = list(posterior.groupby("log", sort=False))
    counts = [rows["skill"].nunique() for _, rows in logs]
    named = [place == 0 and count <= NAMED_SKILLS for place, count in enumerate(counts)]
    heights = [1.1 + 0.115 * count if names else 3.4 for count, names in zip(counts, named, strict=True)]
    figure = page(sum(heights) + 0.3)
    subfigures = figure.subfigures(len(logs), squeeze=False, height_ratios=heights).ravel()
    titles = {"β": "β: easiness", "ρ": "ρ: recent failures", "δ": "δ: recent successes"}
    for subfigure, (log, rows), names in zip(subfigures, logs, named, strict=True):
        order = rows[rows["term"] == "β"].sort_values("median")["skill"]
        axes, y = subfigure.subplots(1, 3, sharey=True), np.arange(len(order))
        for ax, (term, title) in zip(axes, titles.items(), strict=True):
            one = rows[rows["term"] == term].set_index("skill").loc[order]
            colours = np.where((one["low"] > 0) | (one["high"] < 0), BLUE, GREY)
            ax.axvline(0, color=INK, lw=0.8)
            ax.hlines(y, one["low"], one["high"], colors=colours, lw=1 if names else 0.6)
            ax.scatter(one["median"], y, c=colours, s=9 if names else 3, lw=0, zorder=3)
            ax.set(xlabel=title, ylim=(-1, len(y)))
            ax.grid(False, axis="y")
            ax.xaxis.set_major_locator(MaxNLocator(5))
        axes[0].set_yticks(y if names else [], shortened(order) if names else [], fontsize=7)
        axes[0].set_ylabel("" if names else f"{len(y):,} skills, hard to easy")
        subfigure.suptitle(wrapped(log, 90))
    return figure


@themed
def bubbles(table: pd.DataFrame) -> Figure:
    """Figure 7: two rows of facets for each log. Each off-diagonal quadrant shows its count of answers."""
    logs = list(table.groupby("log", sort=False))
    figure = page(4.3 * len(logs) + 0.5)
    bins = sorted(map(str, table["r_bin"].unique()), key=lambda name: ("R ≤" not in name[:3], ">" in name, name))
    for subfigure, (log, rows) in zip(figure.subfigures(len(logs), squeeze=False).ravel(), logs, strict=True):
        grid = subfigure.subplots(2, len(bins), sharex=True, sharey=True, squeeze=False)
        for (row, column), ax in np.ndenumerate(grid):
            outcome = ("wrong", "right")[row]
            cells = rows[(rows["outcome"] == outcome) & (rows["r_bin"] == bins[column])]
            drawn = _bubble_facet(ax, cells, outcome, rows["answers"].max())
            ax.set(xlabel="PFA's prediction", ylabel=f"{outcome} answers\nR-PFA's prediction")
            ax.set_title("" if row else bins[column])
            ax.label_outer()
        subfigure.suptitle(wrapped(log, 90))
        label = "first or second attempts"
        subfigure.colorbar(drawn, ax=grid, label=label, format=PercentFormatter(1), shrink=0.7, aspect=30)
    return figure


def _bubble_facet(ax: Axes, cells: pd.DataFrame, outcome: str, most_answers: int) -> PathCollection:
    """The bubbles of one outcome and bin of R, with the small ones on top."""
    only_rpfa = cells.query("pfa < 0.5 < rpfa")["answers"].sum()  # predicts a right answer
    only_pfa = cells.query("rpfa < 0.5 < pfa")["answers"].sum()
    upper, lower = ("TP win", "FN loss") if outcome == "right" else ("FP loss", "TN win")
    ax.text(0.02, 0.98, f"{upper}\n{only_rpfa:,}", va="top", fontsize=7.5)
    ax.text(0.98, 0.02, f"{lower}\n{only_pfa:,}", ha="right", va="bottom", fontsize=7.5)
    ax.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    ax.grid(color=GREY)

    cells = cells.sort_values("answers", ascending=False)
    size, early = 2.5 + 130 * cells["answers"] / most_answers, cells["early"] / cells["answers"]
    return ax.scatter(cells["pfa"], cells["rpfa"], size, early, cmap="viridis", norm=Normalize(0, 1), lw=0, alpha=0.9)
