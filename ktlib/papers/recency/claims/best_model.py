"""The first paper's claims about its best model (its section 4.3)."""

import pandas as pd

from ktlib.errors import Unsupported
from ktlib.papers.claims import Claims, Finding

CLAIMS = Claims()


def _converged(posterior: pd.DataFrame) -> pd.DataFrame:
    if not posterior["converged"].all():
        worst = f"R-hat up to {posterior['r_hat'].max():.3f}, ESS down to {posterior['ess'].min():.0f}"
        raise Unsupported(f"The chains have not converged ({worst}). Raise the parameter draws.")
    return posterior


def _correlation(population: pd.DataFrame, pair: str, printed: tuple[float, float]) -> Finding:
    """An interval around zero contradicts the paper only if it also misses the paper's interval."""
    low, high = _converged(population[population["parameter"] == f"correlation {pair}"])[["low", "high"]].iloc[0]
    found = f"({low:.2f}, {high:.2f})"
    if low <= 0 <= high and low <= printed[1] and printed[0] <= high:
        raise Unsupported(f"The interval {found} includes zero, and overlaps the paper's.")
    return found, min(low * printed[0], high * printed[0]) > 0


SAME_SIGN = "The 95% interval lies on the same side of zero. One that spans zero and meets the paper's decides nothing."


@CLAIMS.add(
    "4.3",
    "Most skills' δ is positive",
    "49 of 54",
    "The 95% interval is above zero for more than half of the skills.",
    tables=["posterior_skills"],
)
def delta_positive(posterior_skills: pd.DataFrame) -> Finding:
    delta = _converged(posterior_skills).query("term == 'δ'")
    above = delta["low"] > 0
    if above.mean() <= 0.5 < (delta["median"] > 0).mean():
        raise Unsupported(f"Most medians are positive, but only {above.sum()} of {len(above)} intervals are.")
    return f"{above.sum()} of {len(above)} skills", above.mean() > 0.5


@CLAIMS.add("4.3", "β and ρ are negatively correlated", "(−0.62, −0.36)", SAME_SIGN, tables=["posterior_population"])
def beta_rho(posterior_population: pd.DataFrame) -> Finding:
    return _correlation(posterior_population, "β, ρ", (-0.62, -0.36))


@CLAIMS.add("4.3", "ρ and δ are positively correlated", "(0.32, 0.60)", SAME_SIGN, tables=["posterior_population"])
def rho_delta(posterior_population: pd.DataFrame) -> Finding:
    return _correlation(posterior_population, "δ, ρ", (0.32, 0.60))


@CLAIMS.add("4.3", "β and δ are negatively correlated", "(−0.49, −0.10)", SAME_SIGN, tables=["posterior_population"])
def beta_delta(posterior_population: pd.DataFrame) -> Finding:
    return _correlation(posterior_population, "β, δ", (-0.49, -0.10))


@CLAIMS.add(
    "4.3",
    "ρ is positive on hard skills, and negative on easy ones",
    "Figure 6",
    "The median ρ is positive in the hardest quarter of skills, and negative in the easiest. "
    "It fails only if most of a quarter's intervals lie on the wrong side.",
    tables=["posterior_skills"],
)
def rho_on_hard_skills(posterior_skills: pd.DataFrame) -> Finding:
    rows = _converged(posterior_skills).set_index("skill")
    rho = rows.query("term == 'ρ'").loc[rows.query("term == 'β'").sort_values("median").index]
    quarter = max(len(rho) // 4, 1)
    hard, easy = (part[["median", "low", "high"]].median() for part in (rho.iloc[:quarter], rho.iloc[-quarter:]))
    found = f"{hard['median']:.2f} on hard skills, {easy['median']:.2f} on easy ones"
    holds = easy["median"] < 0 < hard["median"]
    if not holds and easy["low"] < 0 < hard["high"]:
        raise Unsupported(f"The skills' intervals cannot tell: {found}.")
    return found, holds


@CLAIMS.add(
    "4.3",
    "PFA's and AFM's slopes are often negative, and R-PFA's δ is not",
    "often",
    "Over a tenth of the skills have a negative slope on F in PFA and on T in AFM, and at most a tenth on R.",
    tables=["slopes"],
)
def negative_slopes(slopes: pd.DataFrame) -> Finding:
    share = slopes.assign(share=slopes["negative"] / slopes["skills"]).set_index(["model", "term"])["share"]
    pfa, afm, rpfa = share["PFA", "F"], share["AFM", "T"], share["R-PFA", "R"]
    return f"PFA {pfa:.0%}, AFM {afm:.0%}, R-PFA {rpfa:.0%}", min(pfa, afm) > 0.1 >= rpfa


def _tally(wins: pd.DataFrame, bins: slice, outcome: str) -> pd.Series:
    return wins[wins["outcome"] == outcome].iloc[bins][["answers", "wins", "losses"]].sum()


def _more_wins(won: float, lost: float) -> Finding:
    """A lead within two standard deviations of a fair coin's is no evidence either way."""
    found = f"{won:,.0f} wins, {lost:,.0f} losses"
    if abs(won - lost) <= 2 * (won + lost) ** 0.5:
        raise Unsupported(f"Too few or too close to tell: {found}.")
    return found, won > lost


@CLAIMS.add(
    "4.3",
    "At low R, R-PFA predicts errors that PFA misses",
    "Figure 7",
    "Among errors with R ≤ 0.3, R-PFA has more wins than losses, by more than chance.",
    tables=["wins"],
)
def true_negative_wins(wins: pd.DataFrame) -> Finding:
    _, won, lost = _tally(wins, slice(0, 1), "wrong")
    return _more_wins(won, lost)


@CLAIMS.add(
    "4.3",
    "At high R, R-PFA's true-positive wins exceed its false-positive losses",
    "Figure 7",
    "With R > 0.5, its wins on right answers outnumber its losses on errors, by more than chance.",
    tables=["wins"],
)
def true_positive_wins(wins: pd.DataFrame) -> Finding:
    won, lost = _tally(wins, slice(2, 4), "right")["wins"], _tally(wins, slice(2, 4), "wrong")["losses"]
    return _more_wins(won, lost)


@CLAIMS.add(
    "4.3",
    "In between, the two models tie",
    "Figure 7",
    "With 0.3 < R ≤ 0.5, wins and losses differ by under 1% of the answers.",
    tables=["wins"],
)
def tie_between(wins: pd.DataFrame) -> Finding:
    answers, won, lost = _tally(wins, slice(1, 2), "right") + _tally(wins, slice(1, 2), "wrong")
    if not answers:
        raise Unsupported("No answer has an R in this range.")
    return f"{won:,.0f} wins and {lost:,.0f} losses in {answers:,.0f} answers", abs(won - lost) < answers / 100
