"""A run's tables, arranged for the page: the paper's numbers first, then this run's, then the recorded ones."""

import pandas as pd

from ktlib import plots, studies
from ktlib.book.notebook import Shown, sentences, table
from ktlib.book.run import Run, recorded
from ktlib.book.verdicts import findings, sources, tally, verdicts
from ktlib.paths import DATA

__all__ = ["findings", "sources", "tally", "verdicts"]
PAPERS_MODELS = ["Dirichlet", "Contextual", "Contextual-Trunc"]


def _in_words(name: str) -> str:
    return name.replace("_", " ")


def _second_paper(columns: list[str]) -> pd.DataFrame:
    printed = pd.read_csv(DATA / "papers" / "baker_corbett_aleven.csv", index_col="log")
    return printed.rename(index="{} (paper)".format)[columns]


def _wide(rows: pd.DataFrame, column: str, value: str, split: str | None = None) -> pd.DataFrame:
    rows = rows if split is None else rows[rows["split"] == split]
    return rows.pivot_table(value, "log", column, sort=False, dropna=False)


def sizes(run: Run) -> Shown:
    """The first paper's description of its log."""
    printed = pd.read_csv(DATA / "papers" / "galyardt_goldin_sizes.csv").assign(log="paper")
    rows = pd.concat([printed, run["sizes"][list(printed)]]).set_index("log").round().astype(int)
    return table(rows.rename(columns=_in_words).T)


def skills_lost(run: Run) -> Shown:
    lists = (
        run["skills_lost"]
        .drop(columns="fold")
        .groupby("log", sort=False)
        .agg(lambda counts: ", ".join(map(str, counts)))
    )
    return table(lists.rename(columns=_in_words))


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
        rows.rename(columns={"largest_r_hat": "largest R-hat", "smallest_ess": "smallest ESS"}).rename(
            columns=_in_words
        )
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
    cells = shares.idxmax(axis=1).str.removeprefix("R-PFA(").str.removesuffix(")") + shares.max(axis=1).map(
        " in {:.0%}".format
    )
    return table(cells.unstack(sort=False).drop(columns=["BIC", "doubt"]))


def table_1(run: Run) -> Shown:
    """The second paper's Table 1."""
    columns = ["actions", "answers", "skills", "students"]
    rows = pd.concat([_second_paper(columns), run["tutor_sizes"].set_index("log")[columns]])
    return table(rows.rename(columns={"answers": "problem steps"}))


def table_2(run: Run, split: str = "in-sample") -> Shown:
    """The second paper's Table 2. Held out, the controls are beside it."""
    wide = _wide(run["a_prime"], "model", "a_prime", split)
    if split == "in-sample":
        return table(pd.concat([_second_paper(PAPERS_MODELS), wide[PAPERS_MODELS]]))
    return table(wide.drop(columns="Direct"))


def _tests(run: Run) -> pd.DataFrame:
    rows = run["a_prime_tests"]
    return rows.assign(pair=rows["model"] + " − " + rows["against"])


def z_tests(run: Run) -> Shown:
    wide = _wide(_tests(run), "pair", "z", "in-sample").iloc[:, :3]
    return table(pd.concat([_second_paper(list(wide)), wide]), digits=2)


def differences(run: Run, *pairs: str) -> Shown:
    """Held-out differences in A', with their bootstrap intervals."""
    rows = _tests(run).query("split == 'held-out'")
    cells = [f"{row.difference:+.3f} ({row.low:+.3f}, {row.high:+.3f})".replace("-", "−") for row in rows.itertuples()]
    return table(rows.assign(cell=cells).pivot_table("cell", "log", "pair", aggfunc="first", sort=False)[list(pairs)])


def by_model(
    run: Run, measure: str, models: list[str] = PAPERS_MODELS, split: str = "in-sample", digits: int = 3
) -> Shown:
    """One column of the A' table, for each log and model."""
    return table(_wide(run["a_prime"], "model", measure, split)[models], digits)


def mastery(run: Run) -> Shown:
    rows = run["a_prime"].query("split == 'in-sample' and model in @PAPERS_MODELS").set_index(["log", "model"])
    return table(
        rows[["mean_slip", "share_inverted", "share_mastered", "answers_to_mastery", "errors_after_mastery"]].rename(
            columns=_in_words
        ),
        2,
    )


def training(run: Run) -> Shown:
    rows = run["training"].query("model == 'Contextual-Trunc'").set_index("log")
    rows = rows[["skills", "parameters", "labelled", "training"]].astype(int)
    return table(rows.rename(columns={"labelled": "actions labelled", "training": "left after truncation"}))


def regressions(run: Run, model: str, target: str) -> Shown:
    """One regression's weights. A dot marks a feature that was dropped, and a blank one that the log lacks."""
    rows = run["regressions"].query("model == @model")
    cells = rows[f"{target} weight"].map(lambda weight: "·" if pd.isna(weight) else f"{weight:.3f}".replace("-", "−"))
    return table(rows.assign(cell=cells).pivot_table("cell", "feature", "log", aggfunc="first", sort=False))


def lacking_context(run: Run) -> Shown:
    """Which logs have no times or no hints for the regressions to use."""
    features = run["regressions"].query("model == 'Contextual'").groupby("log", sort=False)["feature"].agg(set)
    needs = {"times": "time in SDs", "hints": "help request"}
    lacks = {log: [what for what, feature in needs.items() if feature not in has] for log, has in features.items()}
    lines = [
        f"{log} has no {' or '.join(what)}, so its models have less context." for log, what in lacks.items() if what
    ]
    return sentences(lines, "kt-source")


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
    """One held-out measure for each model and log, and which of this run's models could not be fitted."""
    rows = run["comparison"].query("measure == @measure")
    order = max((part for _, part in rows.groupby("log")), key=len)["model"]
    return table(_wide(rows, "model", "value")[order].T)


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


def flagged_skills(run: Run, most: int = 40) -> Shown:
    """The skills with a flag, most practised first, and then the rest."""
    rows = run.own("skill_report")
    rows = rows.assign(good=rows["flag"] == "good").sort_values(
        ["good", "answers"], ascending=[True, False], kind="stable"
    )
    columns = ["flag", "students", "error_rate", "last_error_rate", "afm_slope", "share_after_mastery"]
    parts = [
        sentences([f"{log}: {min(len(part), most)} of {len(part):,} skills."])
        + table(part.head(most).set_index("skill")[columns].rename(columns=_in_words))
        for log, part in rows.groupby("log", sort=False)
    ]
    return sum(parts[1:], parts[0])


def learning_curves(run: Run) -> object:
    """The first log's curves."""
    curves = run.own("learning_curves")
    return plots.learning_curves(curves[curves["log"] == curves["log"].iloc[0]])


def glue(run: Run, *names: str) -> None:
    """Give the prose some of this run's settings, or the number of "claims", for `{glue:text}`."""
    from myst_nb import glue  # slow to import

    for name in names:
        value = len(studies.claims.CLAIMS) if name == "claims" else run.setting(name)
        glue(name, " and ".join(f"{one:,}" for one in (value if isinstance(value, list) else [value])), display=False)
