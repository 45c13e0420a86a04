"""The third part's tables."""

import pandas as pd

from ktlib.book.notebook import Shown, sentences, table
from ktlib.book.run import Run, recorded
from ktlib.book.show.arranging import by_log
from ktlib.paths import DATA


def tuned_decays(run: Run) -> Shown:
    """The tuned decays, beside the best point of the grid where there is one."""
    rows = run["tuned_decays"]
    cells = rows.assign(cell=[f"{row.decay:.2f} ({row.low:.2f}, {row.high:.2f})" for row in rows.itertuples()])
    wide = cells.pivot_table("cell", "log", "term", aggfunc="first", sort=False).add_suffix(" decay")
    best = run["decay_grid"].query("model == 'R-PFA'").groupby("log")["loglik"].max()
    return table(
        wide.assign(**{"log-likelihood above the grid's best": rows.groupby("log")["loglik"].first() - best}),
        1,
    )


def head_to_head(run: Run, measure: str) -> Shown:
    """One held-out measure for each model and log."""
    rows = run["comparison"].query("measure == @measure")
    order = max((part for _, part in rows.groupby("log")), key=len)["model"]
    return table(by_log(rows, "model", "value")[order].T)


def like_for_like(run: Run) -> Shown:
    """R-PFA's held-out log loss less BKT's, with its interval, for each pair that has the same freedoms."""
    rows = run["like_for_like"].query("measure == 'log_loss'")
    cells = [f"{row.difference:+.4f} ({row.low:+.4f}, {row.high:+.4f})".replace("-", "−") for row in rows.itertuples()]
    return table(rows.assign(cell=cells).pivot_table("cell", "log", "pairing", aggfunc="first", sort=False))


def fixed_split(run: Run) -> Shown:
    """Pooled AUC on the test students of assistments09-items: ours as recorded, then the published ones."""
    ours = recorded("fixed_split").assign(
        score=lambda rows: rows["auc_pooled"].map("{:.3f}".format), source="ktlib, recorded"
    )
    published = pd.read_csv(DATA / "papers" / "gervet.csv", dtype="str").assign(source="published, not rerun")
    return table(
        pd.concat([ours, published])[["source", "model", "score"]]
        .rename(columns={"score": "pooled AUC"})
        .set_index(["source", "model"])
    )


def not_compared(run: Run) -> Shown:
    rows = run["not_compared"]
    reasons = rows.assign(reason=rows["reason"].str.split(". Map", regex=False).str[0].str.rstrip("."))
    grouped = reasons.groupby(["log", "reason"], sort=False)["model"].agg("; ".join)
    return sentences(
        (f"Not on {log}: {models}. Here {reason}." for (log, reason), models in grouped.items()), "kt-source"
    )
