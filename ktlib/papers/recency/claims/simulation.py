"""The first paper's claims about its simulation (its section 5). Each is judged under each reading."""

from collections.abc import Iterable

import pandas as pd

from ktlib.errors import Unsupported
from ktlib.papers.claims import AS_PRINTED, Claims, Finding, joined
from ktlib.papers.recency.simulation import MODELS, ranks_under

CLAIMS = Claims()
TWO, THREE, FAILING = "two states", "three states", "failure sequences"
BEST = ["R-PFA(0.6)", "R-PFA(0.8)"]
ALWAYS = 0.95  # how often "100%" must recur
MOSTLY = "in at least 95% of the replicates"


def _check(models: Iterable[str], replicates: int, generator: str) -> None:
    if set(models) != set(MODELS) or not replicates:
        raise Unsupported(f"This claim needs the paper's seven models and no others, on the generator {generator!r}.")


def _wide(simulation: pd.DataFrame, generator: str, measure: str) -> pd.DataFrame:
    ranks = ranks_under(simulation, generator, measure)
    _check(ranks.columns, len(ranks), generator)
    return ranks


def _means(means: pd.DataFrame, generator: str, measure: str) -> pd.Series:
    rows = means[means["generator"] == generator].set_index("model")
    _check(rows.index, len(rows), generator)
    return rows[measure]


def _winner(simulation: pd.DataFrame, generator: str, measure: str, rank: int = 1) -> tuple[str, str]:
    """The model that most often takes a rank, and a phrase that says so."""
    shares = (_wide(simulation, generator, measure) == rank).mean()
    return shares.idxmax(), f"{shares.idxmax()} in {shares.max():.0%} by {measure}"


def _winners(simulation: pd.DataFrame, generator: str, measures: list[str], allowed: list[str]) -> Finding:
    models, phrases = zip(*(_winner(simulation, generator, measure) for measure in measures), strict=True)
    return "; ".join(phrases), set(models) <= set(allowed)


def _erratic(simulation: pd.DataFrame, generator: str) -> Finding:
    steadiness = {}
    for measure in ("0-1 loss", "AIC", "L1 loss"):
        ranks = _wide(simulation, generator, measure)
        steadiness[measure] = (ranks == ranks.mode().iloc[0]).to_numpy().mean()
    found = "; ".join(f"{measure} {share:.0%}" for measure, share in steadiness.items())
    return f"models at their usual rank: {found}", steadiness.pop("0-1 loss") < min(steadiness.values())


ERRATIC = "Models take their usual rank less often under 0-1 loss than under AIC or L1 loss."


@CLAIMS.add(
    "5.1",
    "Each simulated log is near the real one in size",
    "50 skills and 3,500 students, against 187,309 answers",
    "Each generator gives from half to twice as many answers.",
    tables=["generators"],
)
def simulated_size(generators: pd.DataFrame) -> Finding:
    answers = generators["answers"]
    return f"{answers.min():,.0f} to {answers.max():,.0f} answers", (answers / 187_309).between(0.5, 2).all()


@CLAIMS.add(
    "5.1",
    "Three-state answers alternate more than two-state ones",
    "more interwoven",
    "Over ten data sets, more answers differ from the one before.",
    tables=["generators"],
)
def three_states_alternate(generators: pd.DataFrame) -> dict[str, Finding]:
    shares = generators.set_index("generator")
    if not {TWO, THREE} <= set(shares.index):
        raise Unsupported("This claim needs the generators with two and with three states.")

    def compare(share: pd.Series) -> Finding:
        return f"{share[THREE]:.1%} with three states, {share[TWO]:.1%} with two", share[THREE] > share[TWO]

    return {AS_PRINTED: compare(shares["alternation"]), "while learning": compare(shares["while_learning"])}


@CLAIMS.add(
    "5.1",
    "Fixed and random skill effects nearly agree",
    "effectively the same",
    "In each generator's first replicate, they correlate at 0.95 or more.",
    tables=["generators"],
)
def fixed_like_random(generators: pd.DataFrame) -> Finding:
    return f"correlations {joined(generators['correlation'], '.3f')}", (generators["correlation"] >= 0.95).all()


@CLAIMS.add(
    "5.2",
    "On simulated two-state students, the best decay is 0.6 or 0.8",
    "0.6 in 80% by AIC; 0.8 in 60% by L1 loss",
    "One of them wins most often, under AIC and under L1 loss.",
    tables=["simulation"],
)
def two_states_winner(simulation: pd.DataFrame) -> Finding:
    return _winners(simulation, TWO, ["AIC", "L1 loss"], BEST)


@CLAIMS.add(
    "5.2",
    "Two states: R-PFA(0.2), PFA and AFM come last, in that order",
    "100%",
    f"They take those ranks {MOSTLY}, under AIC and under L1 loss.",
    tables=["simulation"],
)
def two_states_last(simulation: pd.DataFrame) -> Finding:
    last = [_wide(simulation, TWO, measure)[["R-PFA(0.2)", "PFA", "AFM"]] for measure in ("AIC", "L1 loss")]
    shares = [(ranks == [5, 6, 7]).all(axis=1).mean() for ranks in last]
    return "AIC {:.0%}; L1 loss {:.0%}".format(*shares), min(shares) >= ALWAYS


@CLAIMS.add("5.2", "Two states: 0-1 loss is erratic", "Figure 8", ERRATIC, tables=["simulation"])
def two_states_erratic(simulation: pd.DataFrame) -> Finding:
    return _erratic(simulation, TWO)


@CLAIMS.add(
    "5.2",
    "Two states: 0-1 loss often puts PFA first",
    "40%",
    "It does so in at least 20% of the replicates.",
    tables=["simulation"],
)
def pfa_first_under_zero_one(simulation: pd.DataFrame) -> Finding:
    share = (_wide(simulation, TWO, "0-1 loss")["PFA"] == 1).mean()
    return f"in {share:.0%} of the replicates", share >= 0.2


@CLAIMS.add(
    "5.2",
    "Three states: the best decay is 0.6",
    "100%, under AIC and L1 loss",
    "It wins most often under both.",
    tables=["simulation"],
)
def three_states_winner(simulation: pd.DataFrame) -> Finding:
    return _winners(simulation, THREE, ["AIC", "L1 loss"], BEST[:1])


@CLAIMS.add(
    "5.2",
    "Three states: 0.4 comes second and 0.8 third",
    "most often",
    "Each takes that rank more often than any other model, under AIC.",
    tables=["simulation"],
)
def three_states_runners_up(simulation: pd.DataFrame) -> Finding:
    second, third = (_winner(simulation, THREE, "AIC", rank)[0] for rank in (2, 3))
    return f"{second}, then {third}", (second, third) == ("R-PFA(0.4)", "R-PFA(0.8)")


@CLAIMS.add("5.2", "Three states: 0-1 loss is erratic", "Figure 9", ERRATIC, tables=["simulation"])
def three_states_erratic(simulation: pd.DataFrame) -> Finding:
    return _erratic(simulation, THREE)


@CLAIMS.add(
    "5.2",
    "Failure sequences: all three measures choose 0.6 or 0.8",
    "Figure 10",
    "One of them wins most often under each.",
    tables=["simulation"],
)
def failures_winner(simulation: pd.DataFrame) -> Finding:
    return _winners(simulation, FAILING, ["AIC", "0-1 loss", "L1 loss"], BEST)


@CLAIMS.add(
    "5.2",
    "Failure sequences: PFA is sixth under all three measures",
    "100%",
    f"It is sixth {MOSTLY}, under each.",
    tables=["simulation"],
)
def failures_pfa_sixth(simulation: pd.DataFrame) -> Finding:
    shares = {m: (_wide(simulation, FAILING, m)["PFA"] == 6).mean() for m in ("AIC", "0-1 loss", "L1 loss")}
    return "; ".join(f"{measure} {share:.0%}" for measure, share in shares.items()), min(shares.values()) >= ALWAYS


@CLAIMS.add(
    "5.2",
    "In simulation, every R-PFA beats PFA and AFM",
    "100%",
    f"They all do {MOSTLY} of each generator, under AIC and L1 loss.",
    tables=["simulation"],
)
def every_rpfa_wins(simulation: pd.DataFrame) -> Finding:
    shares = [
        min(
            (_wide(simulation, generator, measure)[["PFA", "AFM"]] > 5).all(axis=1).mean()
            for measure in ("AIC", "L1 loss")
        )
        for generator in (TWO, THREE, FAILING)
    ]
    found = "in {:.0%} of the replicates with two states, {:.0%} with three, and {:.0%} with failure sequences"
    return found.format(*shares), min(shares) >= ALWAYS


@CLAIMS.add(
    "5.2",
    "R-PFA's advantage over PFA grows with failure sequences",
    "more distinct",
    "The best R-PFA's mean lead in AIC is larger than with two states.",
    tables=["simulation_means"],
)
def advantage_grows(scores: pd.DataFrame) -> Finding:
    means = [_means(scores, generator, "AIC") for generator in (FAILING, TWO)]
    failing, two = (mean["PFA"] - mean.filter(like="R-PFA").min() for mean in means)
    return f"{failing:,.0f} with failure sequences, {two:,.0f} with two states", failing > two


@CLAIMS.add(
    "5.2",
    "R-PFA is more confident than PFA",
    "higher confidence",
    "For each generator, R-PFA(0.6)'s held-out predictions lie further from 0.5 on average.",
    tables=["simulation_means"],
)
def more_confident(scores: pd.DataFrame) -> Finding:
    means = [_means(scores, generator, "doubt") for generator in (TWO, THREE, FAILING)]
    gains = [mean["PFA"] - mean["R-PFA(0.6)"] for mean in means]
    return f"further by {joined(gains, '.3f')}", min(gains) > 0


@CLAIMS.add(
    "6",
    "The best success decay is from 0.6 to 0.8 under every generator",
    "0.6 or 0.8",
    "One of them wins most often under AIC, for each generator.",
    tables=["simulation"],
)
def stable_across_generators(simulation: pd.DataFrame) -> Finding:
    winners = [_winner(simulation, generator, "AIC")[0] for generator in (TWO, THREE, FAILING)]
    return ", ".join(winners), set(winners) <= set(BEST)


def _agreement(simulation: pd.DataFrame, criterion: str) -> Finding:
    correlations = [
        _wide(simulation, generator, criterion).corrwith(_wide(simulation, generator, "L1 loss"), axis=1).mean()
        for generator in (TWO, THREE, FAILING)
    ]
    return f"rank correlations {joined(correlations, '.2f')}", all(found >= 0.9 for found in correlations)


AGREE = "For each generator, their rankings' mean correlation is at least 0.9."


@CLAIMS.add("6", "AIC agrees with cross-validation under L1 loss", "equivalent", AGREE, tables=["simulation"])
def aic_agrees(simulation: pd.DataFrame) -> Finding:
    return _agreement(simulation, "AIC")


@CLAIMS.add("6", "BIC agrees with cross-validation under L1 loss", "equivalent", AGREE, tables=["simulation"])
def bic_agrees(simulation: pd.DataFrame) -> Finding:
    return _agreement(simulation, "BIC")
