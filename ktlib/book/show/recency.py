"""The first paper's tables."""

import pandas as pd

from ktlib import studies
from ktlib.book.notebook import Shown, table
from ktlib.book.run import Run
from ktlib.book.show.arranging import in_words
from ktlib.paths import DATA


def sizes(run: Run) -> Shown:
    """The first paper's description of its log."""
    printed = pd.read_csv(DATA / "papers" / "galyardt_goldin_sizes.csv").assign(log="paper")
    rows = pd.concat([printed, run["sizes"][list(printed)]]).set_index("log").round().astype(int)
    return table(rows.rename(columns=in_words).T)


def skills_lost(run: Run) -> Shown:
    lists = (
        run["skills_lost"]
        .drop(columns="fold")
        .groupby("log", sort=False)
        .agg(lambda counts: ", ".join(map(str, counts)))
    )
    return table(lists.rename(columns=in_words))


def best_models(run: Run) -> Shown:
    """Each family at its best decays, with its AIC above the best of all."""
    grid = run["decay_grid"]
    best = grid.loc[grid.groupby(["log", "model"], sort=False)["aic"].idxmin()]
    gap = best["aic"] - best.groupby("log")["aic"].transform("min")
    cells = best.assign(cell=best.apply(studies.figures.point_name, axis=1) + gap.map(" +{:,.0f}".format))
    return table(cells.pivot_table("cell", "model", "log", aggfunc="first", sort=False))


def chains(run: Run) -> Shown:
    """The model that was sampled, and the worst diagnostics over all its parameters."""
    checks = pd.concat([run["posterior_skills"], run["posterior_population"]]).groupby("log", sort=False)
    rows = checks.agg(
        success_decay=("success_decay", "max"), failure_decay=("failure_decay", "max"), draws=("draws", "max"),
        largest_r_hat=("r_hat", "max"), smallest_ess=("ess", "min"), converged=("converged", "all"),
    )  # fmt: skip
    rows = rows.round({"smallest_ess": 0}).astype({"draws": int, "smallest_ess": "Int64"})
    return table(
        rows.rename(columns={"largest_r_hat": "largest R-hat", "smallest_ess": "smallest ESS"}).rename(columns=in_words)
    )


def population(run: Run) -> Shown:
    rows = run["posterior_population"]
    cells = rows.assign(
        cell=[f"{row.median:.2f} ({row.low:.2f}, {row.high:.2f})".replace("-", "−") for row in rows.itertuples()]
    )
    wide = cells.pivot_table("cell", "parameter", "log", aggfunc="first", sort=False)
    printed = {claim.id: claim.printed for claim in studies.claims.CLAIMS}
    pairs = {"β, ρ": "beta_rho", "δ, ρ": "rho_delta", "β, δ": "beta_delta"}
    wide.insert(0, "paper", pd.Series({f"correlation {pair}": printed[name] for pair, name in pairs.items()}))
    return table(wide)


def negative_slopes(run: Run) -> Shown:
    rows = run["slopes"]
    cells = rows.assign(cell=rows["negative"].astype(str) + " of " + rows["skills"].astype(str))
    return table(cells.pivot_table("cell", ["model", "term"], "log", aggfunc="first", sort=False))


def wins(run: Run) -> Shown:
    rows = run["wins"].astype({"outcome": "str", "r_bin": "str"})
    cells = rows.assign(cell=rows["wins"].map("{:,} to ".format) + rows["losses"].map("{:,}".format))
    return table(cells.pivot_table("cell", ["log", "outcome"], "r_bin", aggfunc="first", sort=False))


def winners(run: Run, name: str) -> Shown:
    """For each generator and measure, the model that is most often first."""
    shares = studies.simulation.rank_shares(run.own(name))
    model = shares.idxmax(axis=1).str.replace(r"R-PFA\((.*)\)", r"d=\1", regex=True)
    return table(
        (model + shares.max(axis=1).map(" ({:.0%})".format)).unstack(sort=False).drop(columns=["BIC", "doubt"])
    )
