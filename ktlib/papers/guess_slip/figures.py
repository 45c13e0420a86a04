"""Figures of the second paper's results."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn
from matplotlib.ticker import MaxNLocator

from ktlib.papers.claims import AS_PRINTED
from ktlib.papers.guess_slip.study import DIRICHLET, KNOWN_REFIT, SKILL_MEAN, TRUNC
from ktlib.plots.colours import BLUE, GREY, INK, RED, WINE, colour_of
from ktlib.plots.theme import Figure, finish, page, panels, shortened, themed

HEADLINE_TABLE = "a_prime_tests"
SPLITS: dict[str, dict[str, Any]] = {"in-sample": {"mfc": "white", "ls": ":"}, "held-out": {"ls": "-"}}


@themed
def headline(tests: pd.DataFrame) -> Figure:
    """On each real log, the paper's held-out gain over its baseline, beside that of a constant for each skill.

    Args:
        tests: The table "a_prime_tests" of section 6. Its simulated logs are left out.

    Returns:
        A figure that is narrow enough for a phone.
    """
    real = ~tests["evidence"].str.startswith("simulated")
    gains = tests[real & (tests["split"] == "held-out") & (tests["against"] == DIRICHLET)]
    logs = list(gains["log"].unique())
    marks = [
        (TRUNC, AS_PRINTED, "the paper's model", "o", WINE, WINE),
        (TRUNC, KNOWN_REFIT, "the same, refitted another way", "o", WINE, "white"),
        (SKILL_MEAN, AS_PRINTED, "a constant for each skill", "s", BLUE, BLUE),
    ]
    figure = page(1.35 + 0.75 * len(logs), width=4.2)
    ax = figure.subplots()
    ax.axvline(0, color=INK, lw=0.8)
    for place, (model, reading, label, marker, colour, face) in enumerate(marks, 1):
        rows = gains[(gains["model"] == model) & (gains["reading"] == reading)]
        y = pd.Index(logs).get_indexer(rows["log"]) + 0.1 + 0.2 * place
        ax.hlines(y, rows["low"], rows["high"], color=colour)
        ax.plot(rows["difference"], y, marker, color=colour, mfc=face, mew=1.2, ms=6, label=label)
    for place, name in enumerate(shortened(name.removesuffix(" (recorded)") for name in logs)):
        ax.axhline(place - 0.12, color=GREY, lw=0.5)
        backing = {"fc": "white", "lw": 0, "pad": 1}
        ax.text(0.02, place + 0.05, name, transform=ax.get_yaxis_transform(), va="center", weight="bold", bbox=backing)
    ax.set(yticks=[], ylim=(len(logs) - 0.12, -0.12))
    ax.xaxis.set_major_locator(MaxNLocator(6))
    return finish(
        figure, "gain over ordinary BKT in the paper's score (A′),\non new students, with 95% intervals", columns=1
    )


@themed
def baselines(table: pd.DataFrame) -> Figure:
    """Each skill's guess and slip under the three fits. The shaded region is degenerate."""
    figure, parts = panels(table, height=2.5, sharex=True, sharey=True)
    for ax, rows in parts:
        ax.fill(
            [0.5, 1.03, 1.03, -0.03, -0.03, 0.5],
            [-0.03, -0.03, 1.03, 1.03, 0.5, 0.5],
            color=GREY,
            alpha=0.15,
            lw=0,
            label="degenerate",
        )
        ax.plot([0, 1], [1, 0], color=GREY, ls="--", label="guess + slip = 1")
        for (model, fits), marker in zip(rows.groupby("model", sort=False), "xso", strict=False):
            ax.scatter(
                fits["guess"],
                fits["slip"],
                s=9,
                marker=marker,
                color=colour_of(model),
                alpha=0.65,
                lw=0.6,
                label=model,
            )
        ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return finish(figure, "guess", "slip", columns=5)


@themed
def guess_profile(table: pd.DataFrame) -> Figure:
    """For a few skills of each log, the log-likelihood that is lost by holding guess at each value."""
    figure, parts = panels(table, height=2.3, sharex=True, sharey=True)
    sizes = ["largest skill", "large", "middling", "smaller", "small"]
    colours = seaborn.color_palette("crest_r", len(sizes))
    for ax, rows in parts:
        ax.axhspan(0, 1.92, color=GREY, alpha=0.2, lw=0, label="fits as well")
        skills = rows.sort_values("answers", ascending=False, kind="stable").groupby("skill", sort=False)
        for (_, line), size, colour in zip(skills, sizes, colours, strict=False):
            ax.plot(line["guess"], line["shortfall"], marker="o", ms=2.5, color=colour, label=size)
        ax.set_yscale("symlog", linthresh=2)
        ax.set_yticks([0, 2, 10, 100, 1000], ["0", "2", "10", "100", "1,000"])
    return finish(figure, "guess, held fixed", "log-likelihood lost", columns=6)


@themed
def labels(table: pd.DataFrame) -> Figure:
    """The mean label by P(known) before the action. A marker's area shows its share of the actions."""
    figure, parts = panels(table, height=2.3, sharex=True, sharey=True)
    for ax, rows in parts:
        for (name, line), colour in zip(rows.dropna().groupby("label"), (BLUE, RED), strict=False):
            ax.plot(line["known_before"], line["mean"], color=colour, label=f"{name} label")
            ax.scatter(
                line["known_before"],
                line["mean"],
                s=4 + 250 * line["actions"] / line["actions"].sum(),
                color=colour,
                alpha=0.6,
                lw=0,
            )
        ax.set(xlim=(0, 1.03), xticks=[0, 0.5, 1], ylim=(-0.1, 1.1))
    return finish(figure, "P(known) before the action", "mean label")


@themed
def a_prime(table: pd.DataFrame) -> Figure:
    """Each model's mean A', with its 95% interval over students."""
    figure, parts = panels(table, height=2.7, sharey=True)
    models = list(table["model"].unique())
    for ax, rows in parts:
        for (split, style), offset in zip(SPLITS.items(), (-0.17, 0.17), strict=True):
            for row in rows[rows["split"] == split].itertuples():
                y, colour = models.index(row.model) + offset, colour_of(row.model)
                ax.plot([row.low, row.high], [y, y], color=colour)
                ax.plot(row.a_prime, y, "o", color=colour, mfc=style.get("mfc"), mew=1)
            ax.plot([], [], "o", color=INK, mfc=style.get("mfc"), mew=1, label=split)
        ax.set(yticks=np.arange(len(models)), yticklabels=models, ylim=(len(models) - 0.5, -0.5))
        ax.xaxis.set_major_locator(MaxNLocator(3))
    return finish(figure, "mean A′ of P(known) before the answer (higher is better)")


@themed
def cutoffs(table: pd.DataFrame, measure: str = "a_prime") -> Figure:
    """A' or the mean slip, as the cut-offs move in from no truncation at all."""
    figure, parts = panels(table, height=2.1, sharex=True, sharey=measure == "mean_slip")
    for ax, rows in parts:
        for split, style in SPLITS.items():
            line = rows[rows["split"] == split].sort_values("cutoff")
            ax.plot(line["cutoff"], line[measure], marker="o", color=WINE, mew=1, label=split, **style)
        if measure == "mean_slip":
            ax.axhline(0.5, color=GREY, ls="--", label="degenerate above")
    return finish(
        figure, "c: training keeps c < P(known) < 1 − c", "mean slip" if measure == "mean_slip" else "mean A′"
    )
