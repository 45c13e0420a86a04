"""The first paper's claims about a log and its decays. A model "beats" another by more than 2 in AIC."""

import pandas as pd

from ktlib.errors import Unsupported
from ktlib.papers.claims import Claims, Finding, joined
from ktlib.papers.recency.grid import best_point, figure_models, point_name

CLAIMS = Claims()
MARGIN = 2
BEATS = "Its AIC is lower by more than 2."


def _rows(grid: pd.DataFrame, model: str, success: float | None = None, equal: bool = False) -> pd.DataFrame:
    rows = grid[grid["model"] == model]
    if success is not None:
        rows = rows[rows["success_decay"] == success]
    if equal:
        rows = rows[rows["failure_decay"].isna() | (rows["failure_decay"] == rows["success_decay"])]
    if rows.empty:
        raise Unsupported("The grid of decays leaves out a model that this claim needs.")
    if not rows["converged"].all():
        raise Unsupported(f"A fit of {model} did not converge.")
    return rows


def _best(rows: pd.DataFrame) -> pd.Series:
    """The row with the lowest AIC, unless a better one might lie just beyond the grid."""
    best = best_point(rows)
    for decay in ("success_decay", "failure_decay"):
        if best[decay] in (rows[decay].min(), rows[decay].max()) and 0 < best[decay] < 1:
            raise Unsupported(f"The best model, {point_name(best)}, is at the edge of the grid. Widen it.")
    return best


def _aic(grid: pd.DataFrame, model: str, success: float | None = None) -> float:
    """At one decay, or at the best of them. Two decays are taken equal."""
    rows = _rows(grid, model, success, equal=True)
    return _best(rows)["aic"] if success is None else rows["aic"].min()


def beats(winner: float, *losers: float) -> Finding:
    """Whether an AIC is lower than all the others. A near tie is no evidence either way."""
    gap = min(losers) - winner
    if abs(gap) <= MARGIN:
        raise Unsupported(f"The AICs are within {MARGIN} of each other.")
    return f"AIC {'lower' if gap > 0 else 'higher'} by {abs(gap):,.0f}", gap > 0


def _gaps(grid: pd.DataFrame, count: str, share: str, equal: bool = True) -> pd.Series:
    """How much lower the AIC of the model with R is than that of the model with S, by success decay."""
    with_s, with_r = (_rows(grid, model, equal=equal).set_index("success_decay")["aic"] for model in (count, share))
    return pd.Series(with_s.to_numpy() - with_r.to_numpy(), with_s.index)


def _never_worse(gaps: pd.Series, what: str) -> Finding:
    """The paper itself says that R and S tie at small decays, so a tie does not count against R."""
    better, worse = (gaps > MARGIN).sum(), (gaps < -MARGIN).sum()
    if not better + worse:
        raise Unsupported(f"The AICs are within {MARGIN} of each other at all {what}.")
    worst = f", by up to {-gaps.min():,.0f}" if worse else ""
    return f"of {len(gaps)} {what}, better at {better} and worse at {worse}{worst}", not worse


def _best_in(grid: pd.DataFrame, figure: int, model: str, success: float, failure: float | None = None) -> Finding:
    _rows(grid, model, success)
    if (shown := figure_models(grid, figure).reset_index(drop=True)).empty:
        raise Unsupported("The grid of decays leaves out this figure's models.")
    best = _best(shown)
    near = abs(best["success_decay"] - success) < 0.11 and (
        failure is None or abs(best["failure_decay"] - failure) < 0.11
    )
    return point_name(best), best["model"] == model and near


NEAR = "The best model is of the same family, with each decay within 0.1 of the printed one."


@CLAIMS.add(
    "4.1",
    "The log is sparse, as the paper's was: most students meet few skills, a few times each",
    "medians of 3 skills in 54, and 4 answers a pair",
    "The median student meets under a quarter of the skills, and the median pair has under 10 answers.",
    tables=["sizes"],
)
def sparse(sizes: pd.DataFrame) -> Finding:
    met, skills, each = sizes[["median_skills_per_student", "skills", "median_answers_per_pair"]].iloc[0]
    return f"{met:g} skills in {skills:,.0f}, and {each:g} answers a pair", met < skills / 4 and each < 10


@CLAIMS.add(
    "4.1",
    "Folds of students would lose whole skills, as on the paper's log",
    "a number of skills",
    "Some fold's training students lack a skill.",
    tables=["skills_lost"],
)
def folds_lose_skills(skills_lost: pd.DataFrame) -> Finding:
    lost = skills_lost["missing_from_training"]
    return f"lost per fold: {joined(lost[:10], '.0f')}", (lost > 0).any()


@CLAIMS.add("4.2", "PFA beats AFM", "Figure 2", BEATS, tables=["decay_grid"])
def pfa_beats_afm(decay_grid: pd.DataFrame) -> Finding:
    return beats(_aic(decay_grid, "PFA", 1), _aic(decay_grid, "AFM"))


@CLAIMS.add("4.2", "A plain count of successes beats AFM", "Figure 2", BEATS, tables=["decay_grid"])
def successes_beat_afm(decay_grid: pd.DataFrame) -> Finding:
    return beats(_aic(decay_grid, "S-only", 1), _aic(decay_grid, "AFM"))


@CLAIMS.add(
    "4.2",
    "Decayed S-only and R-only both beat AFM and PFA",
    "Figure 2",
    "At its best decay, the worse of the two beats the better of AFM and classic PFA.",
    tables=["decay_grid"],
)
def successes_alone_suffice(decay_grid: pd.DataFrame) -> Finding:
    worse = max(_aic(decay_grid, "S-only"), _aic(decay_grid, "R-only"))
    return beats(worse, _aic(decay_grid, "AFM"), _aic(decay_grid, "PFA", 1))


@CLAIMS.add("4.2", "The best model of Figure 2", "R-only(0.6)", NEAR, tables=["decay_grid"])
def best_of_figure_2(decay_grid: pd.DataFrame) -> Finding:
    return _best_in(decay_grid, 2, "R-only", 0.6)


@CLAIMS.add(
    "4.2",
    "R ties S at small decays, and wins at large ones",
    "a tie below 0.3; a gap of 1,200 at 0.9",
    "R-only beats S-only at 0.9, and their gaps below 0.3 are under a tenth of that one.",
    tables=["decay_grid"],
)
def r_ties_then_wins(decay_grid: pd.DataFrame) -> Finding:
    gaps, large = (
        _gaps(decay_grid, "S-only", "R-only"),
        _aic(decay_grid, "S-only", 0.9) - _aic(decay_grid, "R-only", 0.9),
    )
    if (small := gaps[gaps.index < 0.3].abs()).empty:
        raise Unsupported("The grid has no decay below 0.3.")
    return (
        f"a gap in AIC of at most {small.max():,.1f} below 0.3, and {large:,.0f} at 0.9",
        large > MARGIN and small.max() < large / 10,
    )


@CLAIMS.add("4.2", "R-AFM beats R-only", "Figure 3", "Each at its best decay. " + BEATS, tables=["decay_grid"])
def total_practice_helps(decay_grid: pd.DataFrame) -> Finding:
    return beats(_aic(decay_grid, "R-AFM"), _aic(decay_grid, "R-only"))


@CLAIMS.add(
    "4.2", "Decayed PFA beats R-AFM and R-only", "Figure 3", "Each at its best decay. " + BEATS, tables=["decay_grid"]
)
def failures_help(decay_grid: pd.DataFrame) -> Finding:
    return beats(_aic(decay_grid, "PFA"), _aic(decay_grid, "R-AFM"), _aic(decay_grid, "R-only"))


@CLAIMS.add("4.2", "Tuning PFA's decay beats fixing it at 0.9", "a large gain", BEATS, tables=["decay_grid"])
def tuning_helps(decay_grid: pd.DataFrame) -> Finding:
    tuned, fixed = _aic(decay_grid, "PFA"), _aic(decay_grid, "PFA", 0.9)
    return ("0.9 is itself the best decay", False) if tuned == fixed else beats(tuned, fixed)


@CLAIMS.add("4.2", "The best model of Figure 3", "PFA(0.6, 0.6)", NEAR, tables=["decay_grid"])
def best_of_figure_3(decay_grid: pd.DataFrame) -> Finding:
    return _best_in(decay_grid, 3, "PFA", 0.6)


@CLAIMS.add(
    "4.2",
    "R-PFA has a lower AIC than PFA at each decay",
    "Figure 4",
    "With equal decays from 0.1 to 1, R-PFA beats PFA at some, and PFA beats it at none.",
    tables=["decay_grid"],
)
def rpfa_beats_pfa(decay_grid: pd.DataFrame) -> Finding:
    gaps = _gaps(decay_grid, "PFA", "R-PFA")
    return _never_worse(gaps[gaps.index >= 0.1], "decays")


@CLAIMS.add(
    "4.2",
    "R-PFA's lead over PFA grows as the decay nears 1",
    "Figure 4",
    "R-PFA beats PFA at the largest decay, and by more than at any other.",
    tables=["decay_grid"],
)
def lead_grows(decay_grid: pd.DataFrame) -> Finding:
    gaps = _gaps(decay_grid, "PFA", "R-PFA").sort_index()
    if len(gaps) < 2:
        raise Unsupported("The grid has only one decay.")
    if (gaps.abs() <= MARGIN).all():
        raise Unsupported(f"The AICs are within {MARGIN} of each other at all decays.")
    found = f"the largest lead, {gaps.max():,.0f}, is at d = {gaps.idxmax():g}" if gaps.max() > 0 else "it never leads"
    return found, gaps.max() > MARGIN and gaps.idxmax() == gaps.index[-1]


@CLAIMS.add("4.2", "The best model of Figure 4", "R-PFA(0.6, 0.1)", NEAR, tables=["decay_grid"])
def best_of_figure_4(decay_grid: pd.DataFrame) -> Finding:
    return _best_in(decay_grid, 4, "R-PFA", 0.6, 0.1)


@CLAIMS.add("4.2", "The best model of Figure 5", "R-PFA(0.7, 0.1)", NEAR, tables=["decay_grid"])
def best_of_figure_5(decay_grid: pd.DataFrame) -> Finding:
    return _best_in(decay_grid, 5, "R-PFA", 0.7, 0.1)


@CLAIMS.add(
    "4.2",
    "R always does better than S",
    "uniformly",
    "Of the pairs of decays in the paper's Figure 5, R-PFA beats PFA at some, and PFA beats it at none.",
    tables=["decay_grid"],
)
def r_always_beats_s(decay_grid: pd.DataFrame) -> Finding:
    papers = decay_grid.query("0.5 <= success_decay <= 0.8 and failure_decay >= 0.1")
    return _never_worse(_gaps(papers, "PFA", "R-PFA", equal=False), "pairs")
