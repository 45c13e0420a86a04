"""The figures of the first paper's simulation."""

import pandas as pd
import seaborn

from ktlib.plots.theme import Figure, finish, panels, themed


@themed
def ranks(simulation: pd.DataFrame, generator: str) -> Figure:
    """Figure 8, 9 or 10: the percentage of replicates in which each model takes each rank."""
    measures = ["AIC", "0-1 loss", "L1 loss", "BIC", "log loss", "Brier score"]
    drawn = simulation[simulation["generator"] == generator]
    rows = pd.concat(drawn[drawn["measure"] == measure] for measure in measures)
    figure, parts = panels(rows, "measure", height=2.2, sharey=True)
    models = rows["model"].unique()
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
