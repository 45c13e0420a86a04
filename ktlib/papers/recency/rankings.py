"""The first paper's simulation, as figures and beside the paper's numbers. Each takes the table `simulation`."""

import pandas as pd
import seaborn
from matplotlib.ticker import PercentFormatter

from ktlib.papers.claims import AS_PRINTED
from ktlib.papers.recency.simulation import ranks_under
from ktlib.plots.colours import BLUE, INK, ORANGE
from ktlib.plots.theme import Figure, finish, page, panels, themed

BOTH = "both changes"
PAPERS_MEASURES = "AIC", "0-1 loss", "L1 loss"
STATED = {  # the generator, measure, model and rank of each result, and the share of replicates that the paper gives
    "Two states: AIC picks 0.6": ("two states", "AIC", "R-PFA(0.6)", 1, 0.8),
    "Two states: L1 picks 0.8": ("two states", "L1 loss", "R-PFA(0.8)", 1, 0.6),
    "Two states: 0-1 puts PFA first": ("two states", "0-1 loss", "PFA", 1, 0.4),
    "Two states: 0-1 puts PFA sixth": ("two states", "0-1 loss", "PFA", 6, 0.4),
    "Two states: AIC puts 0.2 fifth": ("two states", "AIC", "R-PFA(0.2)", 5, 1.0),
    "Three states: AIC picks 0.6": ("three states", "AIC", "R-PFA(0.6)", 1, 1.0),
    "Three states: L1 picks 0.6": ("three states", "L1 loss", "R-PFA(0.6)", 1, 1.0),
    "Failure sequences: 0-1 puts PFA sixth": ("failure sequences", "0-1 loss", "PFA", 6, 1.0),
}


def beside_the_paper(simulation: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `STATED`, with its share of the replicates in the paper and under each reading."""
    rows = {}
    for result, (generator, measure, model, rank, printed) in STATED.items():
        rows[result] = {"paper": printed}
        for reading, own in simulation.groupby("reading", sort=False):
            taken = ranks_under(own, generator, measure).get(model, pd.Series())
            rows[result][str(reading)] = (taken == rank).mean()
    return pd.DataFrame(rows).T.rename_axis("result")


@themed
def reproduction(simulation: pd.DataFrame) -> Figure:
    """`beside_the_paper` as a picture: the paper, the study as printed, and the study with both changes."""
    shares, figure = beside_the_paper(simulation), page(3.2)
    ax = figure.subplots()
    ax.hlines(shares.index, shares[AS_PRINTED], shares[BOTH], color=BLUE, alpha=0.25, lw=3)
    ax.plot(shares["paper"], shares.index, "|", color=INK, ms=16, mew=2, label="the paper")
    ax.plot(shares[AS_PRINTED], shares.index, "s", color=ORANGE, ms=6, label="ours, as printed")
    ax.plot(shares[BOTH], shares.index, "o", color=BLUE, ms=7, label="ours, with two changes")
    ax.set(xlim=(-0.03, 1.03), ylim=(len(shares) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return finish(figure, "share of the simulated data sets")


@themed
def ranks(simulation: pd.DataFrame, generator: str, readings: tuple[str, ...] = (AS_PRINTED, BOTH)) -> Figure:
    """Figure 8, 9 or 10: the percentage of replicates in which each model takes each rank. A row for each reading."""
    tables = {
        f"{measure}, {reading}": ranks_under(simulation[simulation["reading"] == reading], generator, measure)
        for reading in readings
        for measure in PAPERS_MEASURES
    }
    models = list(dict.fromkeys(model for table in tables.values() for model in table))
    rows = pd.concat({title: table.melt(var_name="model", value_name="rank") for title, table in tables.items()})
    figure, parts = panels(rows.reset_index(level=0, names="panel").reset_index(), "panel", height=2.2, sharey=True)
    for ax, part in parts:
        shares = 100 * pd.crosstab(part["model"], part["rank"], normalize="index")
        shares = shares.reindex(index=models, columns=range(1, len(models) + 1), fill_value=0)
        labels = shares.map(lambda share: f"{share:.0f}" if share else "")
        seaborn.heatmap(
            shares,
            annot=labels,
            fmt="",
            cmap="Blues",
            vmin=0,
            vmax=100,
            cbar=False,
            linewidths=1,
            annot_kws={"size": 8},
            ax=ax,
        )
        ax.set_ylabel("")
    return finish(figure, "rank (1 is best); each cell is a percentage of the replicates")
