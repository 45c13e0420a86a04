"""The second paper's tables."""

import pandas as pd

from ktlib.book.notebook import Shown, sentences, table
from ktlib.book.run import Run
from ktlib.book.show.arranging import by_log, in_words
from ktlib.paths import DATA

PAPERS_MODELS = ["Dirichlet", "Contextual", "Contextual-Trunc"]


def _second_paper(columns: list[str]) -> pd.DataFrame:
    printed = pd.read_csv(DATA / "papers" / "baker_corbett_aleven.csv", index_col="log")
    return printed.rename(index="{} (paper)".format)[columns]


def table_1(run: Run) -> Shown:
    """The second paper's Table 1."""
    columns = ["actions", "answers", "skills", "students"]
    rows = pd.concat([_second_paper(columns), run["tutor_sizes"].set_index("log")[columns]])
    return table(rows.rename(columns={"answers": "problem steps"}))


def table_2(run: Run, split: str = "in-sample") -> Shown:
    """The second paper's Table 2. Held out, the controls are beside it."""
    wide = by_log(run["a_prime"], "model", "a_prime", split)
    if split == "in-sample":
        return table(pd.concat([_second_paper(PAPERS_MODELS), wide[PAPERS_MODELS]]))
    return table(wide.drop(columns="Direct"))


def _tests(run: Run) -> pd.DataFrame:
    rows = run["a_prime_tests"]
    return rows.assign(pair=rows["model"] + " − " + rows["against"])


def z_tests(run: Run) -> Shown:
    wide = by_log(_tests(run), "pair", "z", "in-sample").iloc[:, :3]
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
    return table(by_log(run["a_prime"], "model", measure, split)[models], digits)


def mastery(run: Run) -> Shown:
    rows = run["a_prime"].query("split == 'in-sample' and model in @PAPERS_MODELS").set_index(["log", "model"])
    return table(
        rows[["mean_slip", "share_inverted", "share_mastered", "answers_to_mastery", "errors_after_mastery"]].rename(
            columns=in_words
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
