"""The known-truth rules on made-up tables, and the chapter's summary against the recorded ones."""

import pandas as pd
import pytest

from ktlib.book.run import recorded
from ktlib.papers.claims import CANNOT, FAILS, HOLDS
from ktlib.papers.guess_slip.claims.truth import CLAIMS

BY_ID = {claim.id: claim for claim in CLAIMS}
WORLDS = [(False, 7), (False, 30), (True, 7), (True, 30)]
INTERVALS = {"+": (0.1, 0.3), "0": (-0.1, 0.1), "-": (-0.3, -0.1), "?": (None, None)}
A, B, RULES = "Control (a)", "Control (b)", ["lowest log loss", "highest A′", "matched slip"]

# For each claim: its measure, its rivals, and then for each verdict some cases. A case has a word for each rival, whose
# signs say where the interval lies in each of WORLDS.
HIGHER = {HOLDS: ["--++"], FAILS: ["00+-"], CANNOT: ["00+0", "00+?"]}
LOWER = {HOLDS: ["++--"], FAILS: ["00-+"], CANNOT: ["00-0"]}
QUIET = {HOLDS: ["0-++"], FAILS: ["0+00"]}
RULED = {
    "truth_a_prime_detects": ("a_prime", ["Dirichlet"], HIGHER),
    "truth_a_prime_quiet": ("a_prime", ["Dirichlet"], QUIET),
    "truth_a_prime_controls": (
        "a_prime",
        [A, B],
        {HOLDS: ["00++ 0+++"], FAILS: ["0+++ 0+++", "00+- 00++", "00++ 00-+"], CANNOT: ["00++ 00+0"]},
    ),
    "truth_matched_control": ("log_loss", ["Scrambled"], {HOLDS: ["00--"], FAILS: ["0---", "00-+"], CANNOT: ["00-0"]}),
    "truth_nearer": ("state_brier", ["Dirichlet"], LOWER),
    "truth_ranks": ("state_auc", ["Dirichlet"], HIGHER),
    "truth_mastery": ("false_mastery", ["Dirichlet"], {HOLDS: ["++0-"], FAILS: ["000+"]}),
    "truth_truncation": ("state_brier", ["Contextual"], {HOLDS: ["0-0-"], FAILS: ["+---"], CANNOT: ["---0"]}),
    "truth_cutoff_rule": (
        "state_brier",
        RULES,
        {HOLDS: ["---- 000+ ----"], FAILS: ["+++- -000 0-00"], CANNOT: ["+++- 0000 ----"]},
    ),
    "truth_tuned_nearer": ("state_brier", ["Dirichlet"], LOWER),
    "truth_tuned_quiet": ("a_prime", ["Dirichlet"], QUIET),
}
CASES = [(name, case, verdict) for name, (*_, by) in RULED.items() for verdict, cases in by.items() for case in cases]


@pytest.mark.parametrize(("name", "case", "verdict"), CASES)
def test_a_rule_gives_its_verdict(name, case, verdict):
    measure, rivals, _ = RULED[name]
    rows = [
        (f"{context} {practice}", context, practice, rival, *INTERVALS[sign])
        for rival, signs in zip(rivals, case.split(), strict=True)
        for (context, practice), sign in zip(WORLDS, signs, strict=True)
    ]
    gains = pd.DataFrame(rows, columns=["world", "context", "practice", "against", "low", "high"])
    ((_, _, found),) = BY_ID[name].decide(gains.assign(measure=measure, difference=0.0))
    assert found == verdict


def test_each_rule_is_seen_to_hold_and_to_fail():
    assert {name for name, (*_, by) in RULED.items() if by[HOLDS] and by[FAILS]} == set(BY_ID)


@pytest.mark.parametrize(
    ("name", "verdicts"),
    {
        "truth_a_prime_detects": [CANNOT, CANNOT],
        "truth_a_prime_quiet": [HOLDS, HOLDS],
        "truth_matched_control": [HOLDS, HOLDS],
        "truth_nearer": [FAILS, CANNOT],
        "truth_ranks": [CANNOT, HOLDS],
        "truth_mastery": [FAILS, FAILS],
        "truth_truncation": [HOLDS, HOLDS],
        "truth_cutoff_rule": [HOLDS, HOLDS],
        "truth_tuned_nearer": [CANNOT, HOLDS],
        "truth_tuned_quiet": [FAILS, FAILS],
    }.items(),
)
def test_the_summary_rests_on_these_recorded_verdicts(name, verdicts):
    claim = BY_ID[name]
    assert [verdict for *_, verdict in claim.decide(*map(recorded, claim.tables))] == verdicts


def test_the_summary_describes_the_recorded_scores():
    means = recorded("truth_scores").pivot_table("value", ["context", "practice", "reading"], ["measure", "model"])
    gains = recorded("truth_gains").query("context and against == 'Dirichlet' and measure == 'a_prime'")
    assert gains["difference"].between(0.001, 0.005).all()

    slip = means["mean_slip"]
    assert (slip["Contextual"].xs(30, level="practice") > 0.5).all() and (slip["Contextual-Trunc"] < 0.5).all()
    assert ((slip["matched slip"] - slip["c = 0.4"]).abs() < 0.01).all()

    brier = means["state_brier"].loc[True]
    share = (brier["Dirichlet"] - brier["matched slip"]) / (brier["Dirichlet"] - brier["Oracle, with context"])
    assert share.between(0, 1 / 3).all()

    control = recorded("truth_gains").query("not context and practice == 30 and against == 'Control (b)'")
    assert (control.query("measure == 'log_loss'")["high"] < 0).all()
