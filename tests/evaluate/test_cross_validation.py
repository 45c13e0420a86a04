import joblib
import pandas as pd
import pytest

import ktlib as kt
from tests.every_model import MODELS
from tests.simulated import bkt_rows, rich_rows, sequences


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


def test_one_worker_or_two_give_the_same_scores():
    log, tables = kt.read_log(rich_rows()), []
    for workers in (1, 2):
        with joblib.parallel_config(n_jobs=workers):
            tables.append(kt.cross_validate({"BKT": kt.BKT(), "ItemRPFA": kt.ItemRPFA()}, log).with_intervals())
    pd.testing.assert_frame_equal(*tables, check_exact=True)
