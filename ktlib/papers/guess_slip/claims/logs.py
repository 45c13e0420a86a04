"""The second paper's claims about real logs. Its own comparison appears to be in-sample."""

import pandas as pd

from ktlib.errors import Unsupported
from ktlib.papers.claims import Claims, Finding
from ktlib.papers.guess_slip.study import CONTEXTUAL, CONTROL_A, CONTROL_B, DIRICHLET, PAPERS_MODELS, TRUNC

CLAIMS = Claims()
Z = 1.96


def _by_model(a_prime: pd.DataFrame, column: str) -> pd.Series:
    return a_prime[a_prime["split"] == "in-sample"].set_index("model")[column]


def _test(tests: pd.DataFrame, model: str, against: str, split: str) -> tuple[str, pd.Series]:
    row = tests.set_index(["model", "against", "split"]).sort_index().loc[model, against, split]
    detail = f"Z = {row['z']:.2f}" if split == "in-sample" else f"from {row['low']:+.3f} to {row['high']:+.3f}"
    return f"A′ {row['difference']:+.3f} ({detail})", row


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
    "Each has such a skill.",
    tables=["baselines"],
)
def degenerate_fits(baselines: pd.DataFrame) -> Finding:
    counts = baselines.groupby("model")["degenerate"].sum()
    found = (
        f"of {baselines['skill'].nunique()} skills, {counts['Unbounded']} unbounded and {counts[DIRICHLET]} Dirichlet"
    )
    return found, min(counts["Unbounded"], counts[DIRICHLET]) > 0


@CLAIMS.add(
    "3",
    "The contextual model has about half the parameters",
    "just over 2 a skill, against 4",
    "It has fewer than 3 a skill.",
    tables=["parameter_counts"],
)
def half_the_parameters(counts: pd.DataFrame) -> Finding:
    parameters, skills = counts.set_index("model").loc[TRUNC, ["parameters", "skills"]]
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
    "5",
    "The log has many steps for each student",
    "375 to 2,312 steps a student (Table 1)",
    "It has at least 100, so that each student's A′ is well measured.",
    tables=["tutor_sizes"],
)
def long_records(tutor_sizes: pd.DataFrame) -> Finding:
    each = (tutor_sizes["answers"] / tutor_sizes["students"]).iloc[0]
    return f"{each:,.0f} steps a student", each >= 100


@CLAIMS.add(
    "6",
    "Contextual beats Dirichlet",
    "on Middle School (Z = 59.56), not on Algebra (−27.76) or Geometry (1.60)",
    "In-sample, its mean A′ is higher and Stouffer's Z exceeds 1.96.",
    tables=["a_prime_tests"],
)
def contextual_beats_dirichlet(a_prime_tests: pd.DataFrame) -> Finding:
    found, row = _test(a_prime_tests, CONTEXTUAL, DIRICHLET, "in-sample")
    return found, row["difference"] > 0 and row["z"] > Z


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
    "Without truncation slip is inflated past 0.5, and truncation repairs it",
    "on Algebra, Dirichlet 0.19, Contextual 0.67, truncated 0.38",
    "Contextual's mean slip is above 0.5, and Contextual-Trunc's is not.",
    tables=["a_prime", "dirichlet_slip"],
)
def inflated_slip(a_prime: pd.DataFrame, dirichlet_slip: pd.DataFrame) -> Finding:
    slip, dirichlet = _by_model(a_prime, "mean_slip"), dirichlet_slip["mean_slip_by_skill"].item()
    found = f"Dirichlet {dirichlet:.2f} (over skills), Contextual {slip[CONTEXTUAL]:.2f}, truncated {slip[TRUNC]:.2f}"
    return found, slip[TRUNC] <= 0.5 < slip[CONTEXTUAL]


@CLAIMS.add(
    "6",
    "Without truncation, mastery is declared too soon",
    "very quickly",
    "Contextual declares it after fewer answers than Dirichlet does, and more errors follow.",
    tables=["a_prime"],
)
def mastery_too_soon(a_prime: pd.DataFrame) -> Finding:
    answers, errors = (
        _by_model(a_prime, column)[[CONTEXTUAL, DIRICHLET]] for column in ("answers_to_mastery", "errors_after_mastery")
    )
    if errors.isna().any() or answers.isna().any():
        raise Unsupported("One of the models has no practice after mastery.")
    found = "after {:.1f} answers against {:.1f}; then {:.1%} errors against {:.1%}".format(*answers, *errors)
    return found, answers.iloc[0] < answers.iloc[1] and errors.iloc[0] > errors.iloc[1]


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
    "Scoring P(known) favours no model",
    "its reason for choosing that score",
    "Control (a), which has less information than Dirichlet, does not beat it held out.",
    tables=["a_prime_tests"],
)
def known_favours_none(a_prime_tests: pd.DataFrame) -> Finding:
    found, row = _test(a_prime_tests, CONTROL_A, DIRICHLET, "held-out")
    return f"control (a) less Dirichlet: {found}", row["low"] <= 0


@CLAIMS.add(
    "6",
    "Context is what makes Contextual-Trunc better",
    "implied",
    "Held out, it beats both controls without context.",
    tables=["a_prime_tests"],
)
def context_is_the_cause(a_prime_tests: pd.DataFrame) -> Finding:
    (a, against_a), (b, against_b) = (_test(a_prime_tests, TRUNC, one, "held-out") for one in (CONTROL_A, CONTROL_B))
    return f"against (a), {a}; against (b), {b}", min(against_a["low"], against_b["low"]) > 0
