"""Figures that judge models on a log."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ktlib.logs.log import Log
from ktlib.plots.colours import GREY, INK, colour_of
from ktlib.plots.theme import Figure, finish, panels, themed, wrapped

MEASURES = {
    "log_loss": "log loss (lower is better)",
    "rmse": "RMSE (lower is better)",
    "auc_pooled": "pooled AUC (higher is better)",
    "auc_per_student": "AUC per student (higher is better)",
}


@themed
def comparison(differences: pd.DataFrame, measure: str = "log_loss") -> Figure:
    """Each model less the baseline on held-out students, with its interval.

    Args:
        differences: A table from `Scores.differences`. With a `log` column, each log gets a panel.
        measure: One of its measures, such as "auc_pooled".

    Returns:
        A matplotlib figure, which shows itself in a notebook.

    Example:
        >>> import ktlib as kt
        >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
        >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
        >>> kt.plots.comparison(scores.differences()).savefig("comparison.svg")
    """
    table = differences[differences["measure"] == measure]
    fullest = max((rows for _, rows in table.groupby("log" if "log" in table else "baseline")), key=len)
    models = list(dict.fromkeys([*fullest["model"], *table["model"]]))
    figure, parts = panels(table, columns=4, height=0.8 + 0.18 * len(models), sharey=True)
    for ax, rows in parts:
        y, colours = rows["model"].map(models.index), rows["model"].map(colour_of)
        ax.axvline(0, color=INK, lw=0.8)
        ax.hlines(y, rows["low"], rows["high"], colors=colours)
        ax.scatter(rows["difference"], y, c=colours, s=16, zorder=3)
        ax.set(yticks=np.arange(len(models)), yticklabels=models, ylim=(len(models) - 0.5, -0.5))
        ax.xaxis.set_major_locator(MaxNLocator(2))
    return finish(figure, f"difference from {table['baseline'].iloc[0]} in held-out {MEASURES.get(measure, measure)}")


@themed
def calibration(table: pd.DataFrame, models: list[str] | None = None, least: int = 30) -> Figure:
    """The share right that was observed, less that predicted, in each bin of prediction.

    Args:
        table: A table from `Scores.calibration`. With a `log` column, each log gets a panel.
        models: The names of those to draw. The default is all.
        least: The fewest answers that a bin needs to be drawn.

    Returns:
        A matplotlib figure, which shows itself in a notebook.

    Example:
        >>> import ktlib as kt
        >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
        >>> scores = kt.cross_validate({"AFM": kt.AFM(), "BKT": kt.BKT()}, log, folds=2)
        >>> kt.plots.calibration(scores.calibration()).savefig("calibration.svg")
    """
    table = table[table["model"].isin(models or table["model"])]
    markers = dict(zip(table["model"].unique(), "osD^vP" * 9, strict=False))
    height, legend_columns = (2.1, 5) if "log" in table else (4.0, 3)
    figure, parts = panels(table, columns=4, height=height, sharex=True, sharey=True)
    for ax, rows in parts:
        ax.axhline(0, color=INK, lw=0.8)
        for model, bins in rows[rows["answers"] >= least].groupby("model", sort=False):
            gap = bins["observed"] - bins["predicted"]
            ax.plot(bins["predicted"], gap, marker=markers[model], ms=3, color=colour_of(model), label=model)
        ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    return finish(figure, "predicted share right, held out", "observed less predicted", legend_columns)


@themed
def learning_curves(curves: Log | pd.DataFrame, skills: int = 12, opportunities: int = 30) -> Figure:
    """Error rates by opportunity for one log's most practised skills. Grey bars are the students left.

    Args:
        curves: A log, or the table "learning_curves" from its `skill_report`. For a log, AFM, R-PFA and BKT are
            fitted first.
        skills: The most skills to draw, a panel each.
        opportunities: The last opportunity to draw.

    Returns:
        A matplotlib figure, which shows itself in a notebook.

    Example:
        >>> import ktlib as kt
        >>> log = kt.simulate.Generator("two states", students=100, skills=3).draw()
        >>> len(kt.plots.learning_curves(log, skills=2).axes)
        2
    """
    if isinstance(curves, Log):
        from ktlib.evaluate.report import skill_report  # slow to import

        curves = skill_report(curves)["learning_curves"]
    largest = curves.groupby("skill")["students"].sum().nlargest(skills).index
    shown = curves[curves["opportunity"] <= opportunities].set_index("skill").loc[largest].reset_index()
    figure, parts = panels(shown, "skill", height=1.9, sharey=True)
    for ax, rows in parts:
        most = rows["students"].max()
        rows = rows[rows["students"] >= (10 if most >= 10 else 1)]
        edges = np.append(rows["opportunity"], rows["opportunity"].max() + 1) - 0.5
        ax.stairs(rows["students"] / most, edges, fill=True, color=GREY, alpha=0.2, lw=0, label="students left")
        for model, dashes in (("AFM", ":"), ("R-PFA", "-"), ("BKT", "--")):
            ax.plot(rows["opportunity"], rows[model], ls=dashes, lw=1.5, color=colour_of(model), label=model)
        ax.plot(rows["opportunity"], rows["observed"], "o", ms=2.8, color=INK, label="observed", clip_on=False)
        ax.text(0.97, 0.96, f"{most:,} at first", transform=ax.transAxes, ha="right", va="top", fontsize=7.5)
        ax.set(ylim=(0, 1), title=wrapped(rows["skill"].iloc[0], 30))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return finish(figure, "opportunity", "error rate, and share of students left", columns=5)
