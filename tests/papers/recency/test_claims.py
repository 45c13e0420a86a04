"""Each rule is seen to hold, on tables made up to match the paper's account, and to fail when they are spoilt."""

import itertools

import numpy as np
import pandas as pd
import pytest

from ktlib.features.history import along
from ktlib.papers.claims import CANNOT, FAILS, HOLDS
from ktlib.papers.recency.claims import CLAIMS, arithmetic
from ktlib.papers.recency.claims.arithmetic import _weights
from ktlib.papers.recency.grid import CROSSED, DECAYS
from ktlib.papers.recency.simulation import MEASURES, by_replicate

BY_ID = {claim.id: claim for claim in CLAIMS}
TWO, THREE, FAILING = GENERATORS = "two states", "three states", "failure sequences"


def papers_grid():
    rows = [("AFM", np.nan, np.nan, 5000.0)]
    for d in DECAYS:
        r_only = 2000 + 1000 * (d - 0.6) ** 2
        aics = {"S-only": r_only + 1200 * (d / 0.9) ** 4, "R-only": r_only, "R-AFM": r_only - 500}
        rows += [(model, d, np.nan, aic) for model, aic in aics.items()]
        for f in DECAYS if d in CROSSED else [d]:
            rpfa = 1000 + 5000 * (d - 0.7) ** 2 + 100 * f
            rows += [("R-PFA", d, f, rpfa), ("PFA", d, f, rpfa + 1 + 1500 * d**8)]
    return pd.DataFrame(rows, columns=["model", "success_decay", "failure_decay", "aic"]).assign(converged=True)


def papers_simulation():
    rows = []
    for generator, replicate, measure in itertools.product(GENERATORS, range(10), MEASURES):
        decays = (0.6, 0.4, 0.8, 1, 0.2) if generator == THREE else (0.6, 0.8, 0.4, 1, 0.2)
        order = [*(f"R-PFA({d})" for d in decays), "PFA", "AFM"]
        if measure == "0-1 loss" and generator != FAILING and replicate < 4:
            order.insert(0, order.pop(5))
        step = 2.0 if generator == FAILING else 1.0
        rows += [(generator, replicate, measure, model, place * step) for place, model in enumerate(order, 1)]
    return pd.DataFrame(rows, columns=["generator", "replicate", "measure", "model", "value"])


def frame(columns, *rows, **same):
    return pd.DataFrame(rows, columns=columns.split()).assign(**same)


PAPERS = {
    "sizes": frame("median_skills_per_student skills median_answers_per_pair", (3, 54, 4)),
    "skills_lost": frame("missing_from_training", 0, 2, 0),
    "decay_grid": papers_grid(),
    "tuned_models": frame(
        "model aic",
        *[("AFM", 5000), ("classic PFA", 4000), ("PFA", 1100), ("R-AFM", 1500), ("R-PFA", 1000)],
        **{"success_decay": 0.7, "success_low": 0.65, "success_high": 0.75},
        **{"failure_decay": 0.1, "failure_low": 0.0, "failure_high": 0.2},
        reading="as printed",
        converged=True,
    ),
    "recency_gain": frame("difference low high", (-0.01, -0.012, -0.008), converged=True),
    "posterior_skills": frame(
        "skill term median low",
        *(row for k in range(8) for row in [(k, "β", k, k - 1), (k, "ρ", 3.5 - k, -5), (k, "δ", 2, k - 0.5)]),
        high=9,
        converged=True,
    ),
    "posterior_population": frame(
        "parameter low high",
        ("correlation β, ρ", -0.62, -0.36),
        ("correlation δ, ρ", 0.32, 0.6),
        ("correlation β, δ", -0.49, -0.1),
        converged=True,
    ),
    "slopes": frame("model term negative", ("AFM", "T", 15), ("PFA", "F", 30), ("R-PFA", "R", 0), skills=54),
    "wins": frame(
        "outcome r_bin wins losses",
        *[("wrong", 0, 90, 10), ("wrong", 1, 30, 20), ("wrong", 2, 0, 20), ("wrong", 3, 0, 10)],
        *[("right", 0, 10, 50), ("right", 1, 20, 30), ("right", 2, 60, 0), ("right", 3, 40, 0)],
        answers=1000,
    ),
    "generators": frame(
        "generator alternation", (TWO, 0.3), (THREE, 0.35), (FAILING, 0.3), answers=140_000, correlation=0.99
    ).eval("while_learning = alternation"),
    "simulation": papers_simulation(),
    "simulation_means": papers_simulation(),
}


def aic(model, to, where="aic > 0"):
    return f"model == '{model}' and {where}", f"aic = {to}"


def tuned(model, outcome, to):
    ends = {"decay": to, "low": to - 0.02, "high": to + 0.02}
    return f"model == '{model}'", "\n".join(f"{outcome}_{end} = {value}" for end, value in ends.items())


def score(generator, measure, model, to):
    return f"generator == '{generator}' and measure == '{measure}' and model == '{model}'", f"value = {to}"


# Each change (which rows, and what they become) must be enough to make its claim fail.
SPOILERS = {
    "sparse": [("skills > 0", "skills = 10"), ("skills > 0", "median_answers_per_pair = 12")],
    "folds_lose_skills": [("missing_from_training > 0", "missing_from_training = 0")],
    "pfa_beats_afm": [aic("PFA", 5003, "success_decay == 1")],
    "successes_beat_afm": [aic("S-only", 5003, "success_decay == 1")],
    "recency_beats_history": [aic("AFM", 1), aic("classic PFA", 1)],
    "recency_helps_new_students": [("high < 0", "low = 0.001\nhigh = 0.003")],
    "share_beats_count": [aic("PFA", 997)],
    "successes_alone_suffice": [aic("S-only", "aic + 2000"), aic("R-only", "aic + 2000"), aic("AFM", 1)],
    "best_of_figure_2": [aic("S-only", 1, "success_decay == 0.6"), aic("R-only", 1, "success_decay == 0.4")],
    "r_ties_then_wins": [aic("S-only", 9000, "success_decay == 0.2"), aic("S-only", 1, "success_decay == 0.9")],
    "total_practice_helps": [aic("R-AFM", "aic + 503")],
    "failures_help": [aic("R-AFM", 1), aic("R-only", 1)],
    "tuning_helps": [aic("PFA", 1, "success_decay == 0.9")],
    "best_of_figure_3": [aic("R-AFM", "aic - 1000"), aic("PFA", 1, "success_decay == 0.8")],
    "rpfa_beats_pfa": [aic("PFA", 1, "success_decay == 0.3")],
    "lead_grows": [aic("PFA", 9000, "success_decay == 0.9")],
    "smallest_failure_decay": [tuned(model, "failure", 0.2) for model in ("PFA", "R-PFA")],
    "best_of_figure_4": [aic("PFA", "aic - 100"), aic("R-PFA", "aic - 100", "failure_decay == 0.5")],
    "rpfa_is_best": [aic("R-AFM", 1), aic("PFA", 1)],
    "best_of_figure_5": [aic("R-PFA", "aic - 500", f"{decay} == 0.9") for decay in ("success_decay", "failure_decay")],
    "r_always_beats_s": [aic("PFA", 1, "success_decay == 0.5 and failure_decay == 0.9")],
    "success_decay_is_stable": [tuned("R-PFA", "success", decay) for decay in (0.5, 0.9)],
    "delta_positive": [("term == 'δ' and skill < 4", "low = -2\nmedian = -1")],
    "beta_rho": [("parameter == 'correlation β, ρ'", "low = -0.1\nhigh = 0.1")],
    "rho_delta": [("parameter == 'correlation δ, ρ'", "low = -0.3\nhigh = -0.1")],
    "beta_delta": [("parameter == 'correlation β, δ'", "low = 0.1\nhigh = 0.3")],
    "rho_on_hard_skills": [("term == 'ρ'", "median = 2\nlow = 1"), ("term == 'ρ'", "median = -2\nhigh = -1")],
    "negative_slopes": [(f"term == '{term}'", f"negative = {n}") for term, n in (("T", 5), ("F", 5), ("R", 6))],
    "true_negative_wins": [("outcome == 'wrong' and r_bin == 0", "losses = 190")],
    "true_positive_wins": [("outcome == 'wrong' and r_bin >= 2", "losses = 100")],
    "tie_between": [("r_bin == 1", "wins = wins + 15"), ("r_bin == 1", "losses = losses + 15")],
    "simulated_size": [(f"generator == '{TWO}'", f"answers = {answers}") for answers in (90_000, 400_000)],
    "three_states_alternate": [(f"generator == '{THREE}'", "alternation = 0.3")],
    "fixed_like_random": [(f"generator == '{FAILING}'", "correlation = 0.94")],
    "two_states_winner": [score(TWO, measure, "R-PFA(0.4)", 0) for measure in ("AIC", "L1 loss")],
    "two_states_last": [score(TWO, measure, "PFA", 9) for measure in ("AIC", "L1 loss")],
    "two_states_erratic": [score(TWO, measure, "AFM", "replicate - 0.5") for measure in ("AIC", "L1 loss")],
    "pfa_first_under_zero_one": [score(TWO, "0-1 loss", "PFA", "replicate * 9")],
    "three_states_winner": [score(THREE, measure, "R-PFA(0.8)", 0) for measure in ("AIC", "L1 loss")],
    "three_states_runners_up": [score(THREE, "AIC", "R-PFA(1)", value) for value in (1.5, 2.5)],
    "three_states_erratic": [score(THREE, measure, "AFM", "replicate - 0.5") for measure in ("AIC", "L1 loss")],
    "failures_winner": [score(FAILING, measure, "PFA", 0) for measure in ("AIC", "0-1 loss", "L1 loss")],
    "failures_pfa_sixth": [score(FAILING, measure, "PFA", 99) for measure in ("AIC", "0-1 loss", "L1 loss")],
    "every_rpfa_wins": [score(one, m, "R-PFA(0.2)", 99) for one in GENERATORS for m in ("AIC", "L1 loss")],
    "advantage_grows": [score(TWO, "AIC", "PFA", 99)],
    "more_confident": [score(one, "doubt", "PFA", 0) for one in GENERATORS],
    "stable_across_generators": [score(one, "AIC", "R-PFA(0.4)", 0) for one in GENERATORS],
    "aic_agrees": [score(one, "AIC", "AFM", 0) for one in GENERATORS],
    "bic_agrees": [score(one, "BIC", "AFM", 0) for one in GENERATORS],
}

FASTER = {"along": lambda answers, decay, ghosts=3: along(answers, decay / 4, ghosts)}
# What to replace in the claims of arithmetic so that each holds, and so that it fails.
PATCHES = {
    "losses_differ": ({}, {"l1_loss": arithmetic.zero_one_loss}, {"zero_one_loss": arithmetic.l1_loss}),
    "worked_s": ({}, FASTER),
    "limit_of_s": ({}, FASTER),
    "no_decay_is_pfa": ({}, FASTER),
    "ghosts_help": ({}, *({"along": lambda answers, decay, _, n=n: along(answers, decay, n)} for n in (0, 3))),
    "similar_r": (FASTER, {}),
    "six_weights": ({"_weights": lambda decay, _: _weights(decay, 6)}, {}),
    "one_slip": ({"along": lambda *given: along(*given).eval("F = 0.9 * F")}, {}, FASTER),
    "recent_weight": ({"_weights": lambda decay, _: _weights(decay, 10)}, {}),
}


def decide(name, where=None, change=None):
    tables = [PAPERS[table].copy() for table in BY_ID[name].tables]
    if where:
        rows = tables[0].eval(where)
        assert rows.any()
        tables[0].loc[rows] = tables[0].eval(change)
    if BY_ID[name].tables == ["simulation"]:
        rank = tables[0].groupby(["generator", "replicate", "measure"])["value"].rank(method="min")
        tables = [by_replicate(tables[0].assign(rank=rank, reading="as printed"))]
    if BY_ID[name].tables == ["simulation_means"]:
        tables = [tables[0].pivot_table("value", ["generator", "model"], "measure").reset_index()]
    return BY_ID[name].decide(*tables)[0][1:]


def test_no_claim_is_left_out():
    assert sorted([*SPOILERS, *PATCHES]) == sorted(claim.id for claim in CLAIMS)


@pytest.mark.parametrize("name", SPOILERS)
def test_a_rule_holds_on_the_papers_account_and_fails_when_that_is_spoilt(name):
    assert decide(name)[1] == HOLDS
    assert {decide(name, *spoiler)[1] for spoiler in SPOILERS[name]} == {FAILS}


@pytest.mark.parametrize("name", PATCHES)
def test_a_rule_of_arithmetic_can_hold_and_can_fail(name, monkeypatch):
    def verdict(patches):
        with monkeypatch.context() as patch:
            for attribute, value in patches.items():
                patch.setattr(arithmetic, attribute, value)
            return decide(name)[1]

    holding, *failing = map(verdict, PATCHES[name])
    assert holding == HOLDS and set(failing) == {FAILS}


def test_a_rule_reads_the_direction_and_the_margin():
    assert decide("pfa_beats_afm", *aic("PFA", 4997)) == ("AIC lower by 3", HOLDS)
    assert decide("pfa_beats_afm", *aic("PFA", 5010)) == ("AIC higher by 10", FAILS)


@pytest.mark.parametrize(
    ("name", "where", "change", "reason"),
    [
        ("pfa_beats_afm", "model == 'PFA'", "converged = False", "did not converge"),
        ("tuning_helps", "success_decay == 0.9", "success_decay = 0.95", "leaves out"),
        ("tie_between", "r_bin == 1", "answers = 0", "No answer"),
        ("pfa_beats_afm", *aic("PFA", 4998), "within 2"),
        ("r_always_beats_s", "aic > 0", "aic = 1", "within 2"),
        ("best_of_figure_5", *aic("R-PFA", "aic - 900", "success_decay == 0.5"), "edge of the grid"),
        ("recency_beats_history", "model == 'R-AFM'", "converged = False", "R-AFM did not converge"),
        ("share_beats_count", "aic > 0", "reading = 'ghosts in F'\nfailure_decay = 0.69", "nearly meet"),
        ("recency_helps_new_students", "high < 0", "high = 0.001", "includes zero"),
        ("success_decay_is_stable", *tuned("R-PFA", "success", 0.86), "cannot tell"),
        ("smallest_failure_decay", "model == 'PFA'", "failure_high = 1.0", "cannot tell"),
        ("true_negative_wins", "r_bin == 0", "wins = 0\nlosses = 0", "0 wins, 0 losses"),
        ("true_positive_wins", "r_bin >= 2", "wins = 3\nlosses = 4", "too close"),
        ("beta_rho", "parameter == 'correlation β, ρ'", "high = 0.1", "includes zero"),
        ("rho_on_hard_skills", "term == 'ρ'", "median = -0.02", "cannot tell"),
        ("delta_positive", "term == 'δ'", "low = -1", "Most medians"),
        ("two_states_last", "model == 'AFM'", "model = 'mine'", "seven models"),
        ("failures_winner", f"generator == '{FAILING}'", "generator = 'mine'", "seven models"),
        ("three_states_alternate", f"generator == '{THREE}'", "generator = 'mine'", "needs the generators"),
    ],
)
def test_a_table_that_cannot_decide_gives_no_verdict(name, where, change, reason):
    found, verdict = decide(name, where, change)
    assert verdict == CANNOT and reason in found


@pytest.mark.parametrize("name", [claim.id for claim in CLAIMS if "posterior" in "".join(claim.tables)])
def test_chains_that_have_not_converged_give_no_verdict(name):
    stuck = PAPERS[BY_ID[name].tables[0]].assign(converged=False, r_hat=1.2, ess=30)
    ((_, found, verdict),) = BY_ID[name].decide(stuck)
    assert verdict == CANNOT and "not converged" in found
