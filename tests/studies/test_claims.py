import numpy as np
import pandas as pd
import pytest
from ktlib.studies.claims import CANNOT, CLAIMS, FAILS, HOLDS, judge

from ktlib.book.run import Run, recorded
from ktlib.book.settings import Settings

BY_ID = {claim.id: claim for claim in CLAIMS}
KEYS = ["success_decay", "failure_decay", "cutoff", "replicate"]


@pytest.fixture(scope="module")
def tables():
    """The recorded tables of one real log for each paper, and a small simulation."""
    run = Run(Settings(replicates=2, reading_replicates=1, simulated_students=300, simulated_skills=5))
    found = {}
    for name in {name for claim in CLAIMS for name in claim.tables}:
        table = recorded(name)
        found[name] = table[table["log"] == table["log"].iloc[0]] if len(table) else run.own(name)
    return found


def distorted(table, rng):
    """The same table with its measurements scrambled, negated, scaled or flattened."""
    table = table.copy()
    for name in table.select_dtypes("number").columns.difference(KEYS):
        values = table[name].to_numpy(float)
        table[name] = [values, rng.permutation(values), -values, values * rng.lognormal(0, 2, len(values)), values * 0][
            rng.integers(5)
        ]
    if "rank" in table:  # one ranking, for all measures but perhaps one
        order = rng.permutation(7) + 1 if rng.random() < 0.7 else np.array([7, 6, 5, 2, 1, 3, 4])
        table["rank"] = order[table["model"].factorize()[0]]
        odd = table["measure"] == rng.choice(["0-1 loss", "L1 loss", "none"])
        table.loc[odd, "rank"] = rng.integers(1, 8, odd.sum())
    if "degenerate" in table and rng.random() < 0.5:
        table["degenerate"] = False
    return table


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.id)
def test_each_rule_can_fail(claim, tables):
    rng = np.random.default_rng(0)
    verdicts = (claim.decide({name: distorted(tables[name], rng) for name in claim.tables})[1] for _ in range(100))
    assert FAILS in verdicts


def grid_with(**aics):
    rows = [("AFM", np.nan, np.nan, aics["afm"]), ("PFA", 1, 1, aics["pfa"])]
    return {
        "decay_grid": pd.DataFrame(rows, columns=["model", *KEYS[:2], "aic"]).assign(
            converged=aics.get("converged", True)
        )
    }


def test_a_rule_reads_the_direction_and_the_margin():
    decide = BY_ID["pfa_beats_afm"].decide
    assert decide(grid_with(afm=110, pfa=100)) == ("AIC lower by 10", HOLDS)
    assert decide(grid_with(afm=100, pfa=110)) == ("AIC higher by 10", FAILS)
    assert decide(grid_with(afm=101, pfa=100))[1] == FAILS
    assert decide(grid_with(afm=110, pfa=100, converged=False)) == ("A fit of PFA did not converge.", CANNOT)
    assert BY_ID["tuning_helps"].decide(grid_with(afm=1, pfa=1))[1] == CANNOT


def test_rules_that_fail_on_our_data_hold_on_the_papers_numbers(tables):
    grid = tables["decay_grid"]
    papers = grid.assign(
        aic=1000 * ((grid["success_decay"] - 0.7) ** 2 + grid["failure_decay"].fillna(2))
        - 5 * (grid["model"] == "R-PFA")
    )
    for name in ("smallest_failure_decay", "best_of_figure_4", "best_of_figure_5"):
        assert BY_ID[name].decide({"decay_grid": papers})[1] == HOLDS
    assert BY_ID["worked_label"].decide({"worked": pd.DataFrame({"slip label at 0.99": [0.976]})})[1] == HOLDS
    printed = {"AFM": 7, "PFA": 6, "R-PFA(0.2)": 5, "R-PFA(0.4)": 3, "R-PFA(0.6)": 1, "R-PFA(0.8)": 2, "R-PFA(1)": 4}
    simulation = tables["simulation"].assign(rank=tables["simulation"]["model"].map(printed))
    for name in (
        "two_states_winner",
        "two_states_last",
        "three_states_winner",
        "failures_pfa_sixth",
        "every_rpfa_wins",
    ):
        assert BY_ID[name].decide({"simulation": simulation})[1] == HOLDS


def test_chains_that_have_not_converged_give_no_verdict(tables):
    stuck = {name: tables[name].assign(converged=False) for name in ("posterior_skills", "posterior_population")}
    for claim in CLAIMS:
        if claim.tables[0] in stuck:
            found, verdict = claim.decide(stuck)
            assert verdict == CANNOT and "not converged" in found


def test_a_log_without_a_table_gets_its_reason():
    missing = pd.DataFrame([("quiz", "decay_grid", "Too few students.")], columns=["log", "table", "reason"])
    row = judge([BY_ID["pfa_beats_afm"]], {"decay_grid": pd.DataFrame({"log": []})}, missing).iloc[0]
    assert (row["log"], row["found"], row["verdict"]) == ("quiz", "Too few students.", CANNOT)
