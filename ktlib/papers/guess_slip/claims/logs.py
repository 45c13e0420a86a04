"""The second paper's claims about real logs. Its own comparison appears to be in-sample."""

import pandas as pd

from ktlib.errors import Unsupported
from ktlib.papers.claims import Claims, Finding
from ktlib.papers.guess_slip.study import CONTEXTUAL, CONTROL_A, CONTROL_B, DIRICHLET, PAPERS_MODELS, SKILL_MEAN, TRUNC

CLAIMS = Claims()
Z = 1.96
FEWEST_SKILLS = 88  # of any of the paper's tutors


def _by_model(a_prime: pd.DataFrame, column: str) -> pd.Series:
    return a_prime[a_prime["split"] == "in-sample"].set_index("model")[column]


def _test(tests: pd.DataFrame, model: str, against: str, split: str) -> tuple[str, pd.Series]:
    row = tests.set_index(["model", "against", "split"]).sort_index().loc[model, against, split]
    detail = f"Z = {row['z']:.2f}" if split == "in-sample" else f"from {row['low']:+.3f} to {row['high']:+.3f}"
    return f"A′ {row['difference']:+.3f} ({detail})", row


def _rates(rate_tests: pd.DataFrame, model: str, against: str) -> pd.DataFrame:
    return rate_tests[(rate_tests["model"] == model) & (rate_tests["against"] == against)].set_index("measure")


def _with_interval(row: pd.Series, style: str) -> str:
    return f"{row['difference']:{style}} (from {row['low']:{style}} to {row['high']:{style}})"


@CLAIMS.add(
    "2",
    "Very different parameters can fit equally well",
    "the identifiability problem",
    "For a tenth or more of the skills with at least 10 students and 30 answers, two guesses 0.2 apart both pass "
    "a likelihood-ratio test.",
    tables=["baselines"],
)
def not_identified(baselines: pd.DataFrame) -> Finding:
    wide = baselines.query("model == 'Unbounded' and not thin")["guess_range"] >= 0.2
    if wide.empty:
        raise Unsupported("No skill has that much data.")
    return f"{wide.sum()} of {len(wide)} skills", wide.mean() >= 0.1


@CLAIMS.add(
    "2",
    "Unbounded and Dirichlet fits can be degenerate",
    "guess or slip above 0.5",
    "Each has such a skill. To find none counts against it only among as many skills as the paper had.",
    tables=["baselines"],
)
def degenerate_fits(baselines: pd.DataFrame) -> Finding:
    counts = baselines.groupby("model")["degenerate"].sum()
    found = (
        f"of {baselines['skill'].nunique()} skills, {counts['Unbounded']} unbounded and {counts[DIRICHLET]} Dirichlet"
    )
    both = min(counts["Unbounded"], counts[DIRICHLET]) > 0
    if not both and baselines["skill"].nunique() < FEWEST_SKILLS:
        raise Unsupported(f"There are too few skills to expect one: {found}.")
    return found, both


@CLAIMS.add(
    "3",
    "The contextual model has about half the parameters",
    "just over 2 a skill, against 4",
    "It has fewer than 3 a skill, where the two regressions are shared among as many skills as the paper had.",
    tables=["parameter_counts"],
)
def half_the_parameters(counts: pd.DataFrame) -> Finding:
    parameters, skills = counts.set_index("model").loc[TRUNC, ["parameters", "skills"]]
    if skills < FEWEST_SKILLS:
        raise Unsupported(f"The regressions are shared among only {skills} skills: {parameters / skills:.2f} a skill.")
    return f"{parameters / skills:.2f} a skill", parameters < 3 * skills


@CLAIMS.add(
    "4",
    "Training is truncated, and evaluation is not",
    "0.1 < P(known) < 0.9",
    "Contextual-Trunc trains on fewer actions than Contextual, and is scored on the same students.",
    tables=["training", "students_scored"],
)
def truncated_training(training: pd.DataFrame, scored: pd.DataFrame) -> Finding:
    used, students = training.set_index("model")["training"], scored.set_index("model")["students"]
    found = f"trained on {used[TRUNC]:,.0f} of {used[CONTEXTUAL]:,.0f} labelled actions"
    return found, used[TRUNC] < used[CONTEXTUAL] and students[TRUNC] == students[CONTEXTUAL]


@CLAIMS.add(
    "4",
    "The cut-offs are arbitrary, and others may do better",
    "0.1 and 0.9",
    "Another pair in the sweep has a higher held-out A′.",
    tables=["cutoffs_tried"],
)
def other_cutoffs(cutoffs_tried: pd.DataFrame) -> Finding:
    area = cutoffs_tried[cutoffs_tried["split"] == "held-out"].set_index("cutoff")["a_prime"]
    if 0.1 not in area:
        raise Unsupported("The sweep has no result at 0.1.")
    return (
        f"{area.max():.3f} at c = {area.idxmax():g}, against {area.loc[0.1]:.3f} at 0.1",
        area.max() > area.loc[0.1],
    )


@CLAIMS.add(
    "6",
    "Where its slip is not degenerate, Contextual beats Dirichlet",
    "on Middle School (Z = 59.56) and narrowly on Geometry (1.60), but not on Algebra, where it was degenerate",
    "In-sample, its mean A′ is higher. A log on which its mean slip is above 0.5 is the paper's own exception.",
    tables=["a_prime_tests", "a_prime"],
)
def contextual_beats_dirichlet(a_prime_tests: pd.DataFrame, a_prime: pd.DataFrame) -> Finding:
    found, row = _test(a_prime_tests, CONTEXTUAL, DIRICHLET, "in-sample")
    if (slip := _by_model(a_prime, "mean_slip")[CONTEXTUAL]) > 0.5:
        raise Unsupported(f"Its mean slip is {slip:.2f}, so the paper expects no gain: {found}.")
    return found, row["difference"] > 0


@CLAIMS.add(
    "6",
    "Contextual-Trunc beats Dirichlet",
    "Z = 64.17, 2.89 and 2.52",
    "In-sample, its mean A′ is higher and Stouffer's Z exceeds 1.96.",
    tables=["a_prime_tests"],
)
def trunc_beats_dirichlet(a_prime_tests: pd.DataFrame) -> Finding:
    found, row = _test(a_prime_tests, TRUNC, DIRICHLET, "in-sample")
    return found, row["difference"] > 0 and row["z"] > Z


@CLAIMS.add(
    "6",
    "Contextual-Trunc beats Dirichlet on new students too",
    "not tested",
    "Held out, the bootstrap interval of the difference in A′ is above zero.",
    tables=["a_prime_tests"],
)
def trunc_beats_dirichlet_held_out(a_prime_tests: pd.DataFrame) -> Finding:
    found, row = _test(a_prime_tests, TRUNC, DIRICHLET, "held-out")
    return found, row["low"] > 0


@CLAIMS.add(
    "6",
    "Contextual-Trunc is no worse than Contextual",
    "Z = 4.59, 30.65 and 0.92",
    "In-sample, Stouffer's Z is above −1.96.",
    tables=["a_prime_tests"],
)
def trunc_no_worse(a_prime_tests: pd.DataFrame) -> Finding:
    found, row = _test(a_prime_tests, TRUNC, CONTEXTUAL, "in-sample")
    return found, row["z"] > -Z


@CLAIMS.add(
    "6",
    "Much over-practice inflates the slip, and truncation brings it down",
    "past 0.5 on Algebra alone: Dirichlet 0.19, Contextual 0.67, truncated 0.38",
    "Contextual's mean slip is above both others', and Contextual-Trunc's is at most 0.5. It applies where, by the "
    "Dirichlet model, a quarter or more of the answers come after mastery.",
    tables=["a_prime", "dirichlet_fit"],
)
def inflated_slip(a_prime: pd.DataFrame, dirichlet_fit: pd.DataFrame) -> Finding:
    slip, dirichlet = _by_model(a_prime, "mean_slip"), dirichlet_fit["mean_slip_by_skill"].item()
    found = f"Dirichlet {dirichlet:.2f} (over skills), Contextual {slip[CONTEXTUAL]:.2f}, truncated {slip[TRUNC]:.2f}"
    if (share := _by_model(a_prime, "share_after_mastery")[DIRICHLET]) < 0.25:
        raise Unsupported(f"Only {share:.0%} of the answers come after mastery: {found}.")
    return found, slip[CONTEXTUAL] > max(dirichlet, slip[TRUNC]) and slip[TRUNC] <= 0.5


def _mastery(a_prime: pd.DataFrame, rate_tests: pd.DataFrame, model: str, against: str) -> tuple[str, pd.DataFrame]:
    """How soon one model declares mastery beside another, and how often errors follow: a row for each."""
    if _by_model(a_prime, "mean_slip")[CONTEXTUAL] <= 0.5:
        raise Unsupported("Contextual's mean slip is not above 0.5, which is the cause that the paper names.")
    rows = _rates(rate_tests, model, against).loc[["answers_to_mastery", "errors_after_mastery"]]
    if rows["difference"].isna().any():
        raise Unsupported("One of the models has no practice after mastery.")
    answers, errors = _with_interval(rows.iloc[0], "+.1f"), _with_interval(rows.iloc[1], "+.1%")
    return f"against {against}, answers to mastery {answers}; errors after it {errors}", rows


@CLAIMS.add(
    "6",
    "An inflated slip makes Contextual declare mastery too soon",
    "“very quickly”, on Algebra",
    "Held out, it does so after fewer answers than Dirichlet, and more errors follow. Both intervals exclude zero.",
    tables=["a_prime", "rate_tests"],
)
def mastery_too_soon(a_prime: pd.DataFrame, rate_tests: pd.DataFrame) -> Finding:
    found, rows = _mastery(a_prime, rate_tests, CONTEXTUAL, DIRICHLET)
    return found, rows["high"].iloc[0] < 0 < rows["low"].iloc[1]


@CLAIMS.add(
    "6",
    "Truncation makes that mastery less premature",
    "it “avoids this degenerate performance”",
    "Held out, Contextual-Trunc declares mastery after more answers than Contextual, and fewer errors follow. "
    "Both intervals exclude zero.",
    tables=["a_prime", "rate_tests"],
)
def truncation_delays_mastery(a_prime: pd.DataFrame, rate_tests: pd.DataFrame) -> Finding:
    found, rows = _mastery(a_prime, rate_tests, TRUNC, CONTEXTUAL)
    return found, rows["high"].iloc[1] < 0 < rows["low"].iloc[0]


@CLAIMS.add(
    "6",
    "With truncation, mastery is no longer premature",
    "implied; it reports slips, and no rates of mastery",
    "Held out, Contextual-Trunc is not both sooner than Dirichlet and followed by more errors, by the same intervals.",
    tables=["a_prime", "rate_tests"],
)
def truncation_cures_mastery(a_prime: pd.DataFrame, rate_tests: pd.DataFrame) -> Finding:
    found, rows = _mastery(a_prime, rate_tests, TRUNC, DIRICHLET)
    return found, not rows["high"].iloc[0] < 0 < rows["low"].iloc[1]


def _gain_from_own_p(a_prime: pd.DataFrame) -> tuple[str, pd.Series]:
    gain = (_by_model(a_prime, "a_prime_own_p") - _by_model(a_prime, "a_prime"))[list(PAPERS_MODELS)]
    return "A′ changes by {:+.3f} for Dirichlet, {:+.3f} for Contextual, {:+.3f} truncated".format(*gain), gain


@CLAIMS.add(
    "6",
    "Scoring P(right) with an action's own guess and slip favours the contextual models",
    "a bias in their favour",
    "This score leaks the outcome. It raises both contextual models' A′ by more than Dirichlet's.",
    tables=["a_prime"],
)
def own_p_favours_context(a_prime: pd.DataFrame) -> Finding:
    found, gain = _gain_from_own_p(a_prime)
    return found, min(gain[CONTEXTUAL], gain[TRUNC]) > gain[DIRICHLET]


@CLAIMS.add(
    "6",
    "Scoring P(known) understates every model",
    "all models",
    "P(right) has the higher A′ in all three.",
    tables=["a_prime"],
)
def known_understates(a_prime: pd.DataFrame) -> Finding:
    found, gain = _gain_from_own_p(a_prime)
    return found, (gain > 0).all()


@CLAIMS.add(
    "6",
    "The A′ of P(known) is an even test of knowledge estimates",
    "it “does not favor any model”; and it is true that no model sees the answer that it is scored on",
    "Held out, Dirichlet is not beaten by the skill's mean, which traces nothing. If it is, the score rewards an "
    "estimate for carrying each skill's difficulty.",
    tables=["a_prime_tests"],
)
def known_favours_none(a_prime_tests: pd.DataFrame) -> Finding:
    found, row = _test(a_prime_tests, SKILL_MEAN, DIRICHLET, "held-out")
    return f"the skill's mean less Dirichlet: {found}", row["low"] <= 0


@CLAIMS.add(
    "6",
    "The paper's score shows that context itself helps",
    "implied; it has no control without context",
    "Held out, Contextual-Trunc's A′ is above both controls'. If not, this score does not show that context helps, "
    "which is not to show that context is useless.",
    tables=["a_prime_tests"],
)
def context_is_the_cause(a_prime_tests: pd.DataFrame) -> Finding:
    (a, against_a), (b, against_b) = (_test(a_prime_tests, TRUNC, one, "held-out") for one in (CONTROL_A, CONTROL_B))
    return f"against (a), {a}; against (b), {b}", min(against_a["low"], against_b["low"]) > 0


def _clearly(row: pd.Series, found: str, sign: int) -> Finding:
    """Whether a difference has this sign, if its interval can tell."""
    if not (row["low"] > 0 or row["high"] < 0):
        raise Unsupported(f"The interval includes zero: {found}.")
    return found, sign * row["low"] > 0


def _lower_loss(rate_tests: pd.DataFrame, against: str) -> Finding:
    row = _rates(rate_tests, TRUNC, against).loc["calibrated_loss"]
    return _clearly(row, f"log loss {_with_interval(row, '+.4f')}", -1)


@CLAIMS.add(
    "6",
    "With each skill's difficulty allowed for, Contextual-Trunc still beats Dirichlet",
    "not tested",
    "Its calibrated log loss is lower. An interval that includes zero decides nothing.",
    tables=["rate_tests"],
)
def trunc_beats_dirichlet_calibrated(rate_tests: pd.DataFrame) -> Finding:
    return _lower_loss(rate_tests, DIRICHLET)


@CLAIMS.add(
    "6",
    "With each skill's difficulty allowed for, context improves on the same mean guess and slip",
    "not tested",
    "Contextual-Trunc's calibrated log loss is below control (b)'s. An interval that includes zero decides nothing.",
    tables=["rate_tests"],
)
def context_helps_calibrated(rate_tests: pd.DataFrame) -> Finding:
    return _lower_loss(rate_tests, CONTROL_B)


@CLAIMS.add(
    "6",
    "Contextual-Trunc predicts a post-test better than Dirichlet",
    "not tested",
    "Held out, its P(known) at the end of practice has the higher AUC. An interval that includes zero decides nothing.",
    tables=["post_test"],
)
def trunc_predicts_post_test(post_test: pd.DataFrame) -> Finding:
    row = post_test.set_index(["model", "estimate", "measure"]).sort_index().loc[TRUNC, "P(known)", "gain"]
    return _clearly(row, f"AUC {_with_interval(row.rename({'value': 'difference'}), '+.3f')}", 1)
