import joblib
import numpy as np
import pandas as pd
import pytest

import ktlib as kt
from ktlib.papers.recency.best_model import against_pfa
from ktlib.studies import simulation
from tests.every_model import MODELS
from tests.simulated import TRUTH, bkt_rows, rich_rows, sequences

SMALL = {"small": kt.simulate.Generator("three states", students=200, skills=6)}


def test_each_student_is_held_out_once_in_folds_that_all_models_share():
    log = kt.read_log(bkt_rows(students=7))
    scores = kt.cross_validate({"BKT": kt.BKT(), "AFM": kt.AFM()}, log, folds=5)
    found = scores.predictions
    assert len(found) == 2 * len(log) and found["fold"].nunique() == 5
    assert (found.groupby("student")["fold"].nunique() == 1).all()
    by_hand = kt.BKT().fit(log.subset(scores.fold != 2)).predict(log.subset(scores.fold == 2))
    assert found.query("model == 'BKT' and fold == 2")["p_correct"].tolist() == by_hand["p_correct"].tolist()


@pytest.mark.parametrize("name", ["bkt", "contextual", "item-rpfa", "rpfa, mixed, tuned", "bkt-context"])
def test_a_held_out_students_answers_shape_no_other_held_out_prediction(name):
    rows = rich_rows()
    flipped = rows.assign(
        correct=rows["correct"] ^ (rows["student"] == 0), duration=rows["duration"].mask(rows["student"] == 0, 999)
    )
    before, after = (kt.cross_validate(MODELS[name], kt.read_log(one), folds=2).predictions for one in (rows, flipped))
    others = (before["fold"] == before["fold"][0]) & (before["student"] != "0")
    assert before["p_correct"][others].equals(after["p_correct"][others])
    assert not before["p_correct"][~others].equals(after["p_correct"][~others])


def test_scores_say_whether_they_are_pooled_or_per_student():
    rows = pd.concat(
        [
            sequences(*["1110"] * 20, skill="easy"),
            sequences(*["0001"] * 20, skill="hard").assign(student=lambda rows: rows["student"] + "x"),
        ]
    )
    summary = kt.cross_validate(kt.Logistic([], effects="fixed"), kt.read_log(rows)).summary().iloc[0]
    assert summary["sample"] == "held-out" and summary["auc_pooled"] > 0.7 and summary["auc_per_student"] == 0.5


def test_bootstrap_intervals_match_the_standard_error_over_students():
    log = kt.read_log(bkt_rows(students=600))
    scores = kt.cross_validate({"AFM": kt.AFM(effects="fixed"), "BKT": kt.BKT()}, log)
    row = scores.differences(draws=2000).query("model == 'BKT' and measure == 'l1_loss'").iloc[0]
    gaps = pd.Series(abs(scores.p_correct["BKT"] - log.correct) - abs(scores.p_correct["AFM"] - log.correct))
    assert row["difference"] == pytest.approx(gaps.mean())
    assert row["high"] - row["low"] == pytest.approx(3.92 * gaps.groupby(log.frame["student"]).mean().sem(), rel=0.08)
    assert scores.calibration().groupby("model")["answers"].sum().tolist() == [len(log)] * 2


def test_the_grid_has_123_models_that_match_fits_from_scratch():
    log = kt.read_log(rich_rows(students=60))
    grid = kt.decay_grid(log)
    assert grid["model"].value_counts().to_dict() == {
        "PFA": 46,
        "R-PFA": 46,
        "S-only": 10,
        "R-only": 10,
        "R-AFM": 10,
        "AFM": 1,
    }
    assert grid["converged"].all()
    for row in grid.iloc[::7].itertuples():
        model = kt.papers.recency.grid.grid_model(row.model, row.success_decay, row.failure_decay)
        assert row.aic == pytest.approx(model.fit(log).aic, abs=0.01)


def test_the_simulations_shortcut_matches_plain_cross_validation():
    log = SMALL["small"].draw()
    found, summary = (
        simulation.score_models(log, simulation.MODELS),
        kt.cross_validate(simulation.MODELS, log).summary(),
    )
    summary = summary.loc[found.index]
    np.testing.assert_allclose(found["AIC"], [model.fit(log).aic for model in simulation.MODELS.values()], rtol=1e-7)
    np.testing.assert_allclose(
        found[["0-1 loss", "L1 loss", "log loss"]], summary[["zero_one_loss", "l1_loss", "log_loss"]], atol=2e-5
    )


def all_tables():
    log = kt.read_log(rich_rows())
    return [
        kt.simulation_study(3, seed=4, generators=SMALL),
        kt.decay_grid(log, [0.3, 0.9], [0.5]),
        kt.cross_validate({"BKT": kt.BKT(), "ItemRPFA": kt.ItemRPFA()}, log).with_intervals(),
        kt.sample_posterior(kt.AFM().fit(log), log, chains=2, draws=20).skills,
        kt.guess_slip_study(log, folds=2, sweep=[])["a_prime"],
    ]


def test_one_worker_or_two_give_the_same_tables():
    with joblib.parallel_config(n_jobs=1):
        alone = all_tables()
    with joblib.parallel_config(n_jobs=2):
        for one, two in zip(alone, all_tables(), strict=True):
            pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert not alone[0].equals(kt.simulation_study(3, seed=5, generators=SMALL))


def test_table_2_matches_the_public_models():
    log = kt.simulate.tutor("Geometry", scale=0.25)
    table = kt.guess_slip_study(log, folds=2, sweep=[])["a_prime"].set_index(["model", "split"])["a_prime"]
    fold = kt.metrics.student_folds(log, 2)

    def areas(model, train, test):
        return kt.metrics.a_prime(test.correct, model.fit(train).predict(test)["known_before"], test.frame["student"])[
            "a_prime"
        ]

    for name, model in {"Dirichlet": kt.BKT(max_guess=1, max_slip=1), "Contextual-Trunc": kt.ContextualBKT()}.items():
        held = pd.concat([areas(model, log.subset(fold != k), log.subset(fold == k)) for k in (0, 1)])
        assert [table[name, "in-sample"], table[name, "held-out"]] == pytest.approx(
            [areas(model, log, log).mean(), held.mean()]
        )


def test_figure_7_counts_every_answer_and_its_wins_make_up_the_gap_in_accuracy():
    log = kt.simulate.skill_builder(scale=0.05)
    tables = against_pfa(log, kt.RPFA())
    pfa, rpfa = (
        kt.metrics.zero_one_loss(log.correct, m.fit(log).predict(log, students="fitted")["p_correct"])
        for m in (kt.PFA(), kt.RPFA())
    )
    assert tables["bubbles"]["answers"].sum() == len(log)
    assert tables["wins"].eval("wins - losses").sum() == round((pfa - rpfa) * len(log))


def test_kc_models_are_compared_on_the_answers_that_they_share():
    rows = bkt_rows(students=60, skills=2, vary=lambda row, p: {"guess": 0.05 if row["skill"] == "k0" else 0.6})
    rows = rows.assign(**{"KC (true)": rows["skill"], "KC (partial)": np.where(rows["item"] == "i0", "", "all")})
    table = kt.compare_kc_models(rows.drop(columns="skill"))
    assert table.index[0] == "true" and table["aic_as_read"].idxmin() == "partial"
    assert table["left_out"].tolist() == [(rows["item"] == "i0").sum(), 0] and table["answers"].nunique() == 1


def test_kc_models_of_a_real_export(exports):
    table = kt.compare_kc_models(exports / "datashop_ds76_transactions.txt")
    assert (table.index[0], table["aic_as_read"].idxmin(), *table["answers"].unique()) == (
        "Unique-step",
        "new KC model name",
        4722,
    )


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (kt.BKT(), TRUTH),
        (kt.BKT(forgetting=True), TRUTH | {"forget": 0.05}),
        (kt.BKT(priors=None, by={"guess": "item"}, shrinkage=0), TRUTH),
        *(
            (kt.BKT(priors=None, by=by, shrinkage=0), TRUTH)
            for by in ({"learn": "item"}, {"initial": "cohort"}, {"learn": "item_pair"})
        ),
    ],
    ids=["plain", "forgetting", "guess by item", "learn by item", "initial by cohort", "learn by pair"],
)
def test_intervals_cover_at_about_their_stated_rate(model, truth):
    """Each of 40 skills is a separate experiment. Each has a guess of its own, so that the priors know little."""
    guesses = {f"k{k}": 0.08 + 0.007 * k for k in range(40)}

    def vary(row, p):
        k = int(row["skill"][1:])
        return {
            "guess": guesses[row["skill"]],
            "initial": 0.15 + 0.012 * (7 * k % 40),
            "learn": 0.08 + 0.005 * (11 * k % 40),
            "slip": 0.05 + 0.004 * (17 * k % 40),
        }

    log = kt.read_log(bkt_rows(students=250, skills=40, length=8, items=2, vary=vary, **truth), keep="cohort")
    found = kt.intervals(model, log, level=0.9).query("parameter != 'forget'")
    found = found[(found["level"] != "") | ~found["parameter"].isin(model.by)]
    true = np.array([vary({"skill": row.skill}, None)[row.parameter] for row in found.itertuples()])
    assert ((found["low"] <= true) & (true <= found["high"])).mean() == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize("option", ["context", "student_effect", "q_matrix"])
def test_intervals_cover_where_skills_share_parameters(option):
    """One log's errors move together, and so do its misses. So the rate is taken over several logs."""

    def vary(row, p):
        k = int(row["skill"][1:])
        return {"guess": 0.1 + 0.04 * k, "initial": 0.5 - 0.06 * k, "learn": 0.1 + 0.03 * (3 * k % 5)}

    covered = []
    for seed in range(10):
        rows = bkt_rows(seed, 200, 5, 7, vary=vary, ability_sd=0.6 * (option == "student_effect")).drop(columns="item")
        if option == "q_matrix":
            rows["skill"] += "~~j" + rows["skill"].str[1:]
        found = kt.intervals(kt.BKT(priors=None, **{option: True}), kt.read_log(rows), level=0.9, draws=80)
        for row in found.query("skill != ''").itertuples():
            covered.append(row.low <= (TRUTH | vary({"skill": row.skill}, None))[row.parameter] <= row.high)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.08)
