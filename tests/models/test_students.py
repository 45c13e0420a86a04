"""What a prediction knows of its student."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import ktlib as kt
from tests.every_model import fitted, later_rows
from tests.simulated import bkt_rows, sequences

WITH_EFFECTS = pytest.mark.parametrize("name", ["rpfa", "afm", "bkt-students"])


def test_the_online_effect_is_near_the_exact_posterior_mean():
    log, fit = kt.read_log(later_rows()), fitted("rpfa")
    ability = np.linspace(-5, 5, 401) * fit.student_sd
    exact, weights = [], {}
    for student, correct, p in fit.predict(log, students="average")[["student", "correct", "p_correct"]].to_numpy():
        weight, right = weights.get(student, np.exp(-((ability / fit.student_sd) ** 2) / 2)), expit(logit(p) + ability)
        exact.append(np.average(right, weights=weight))
        weights[student] = weight * (right if correct else 1 - right)
    online, average = (fit.predict(log, students=way)["p_correct"] for way in ("online", "average"))
    assert np.abs(online - exact).max() < 0.01 < 0.08 < np.abs(average - exact).max()


def test_default_rpfa_learns_new_students(real):
    train, test = real("assistments09-items", "train"), real("assistments09-items", "test")
    assert kt.metrics.log_loss(test.correct, kt.RPFA().fit(train).predict(test)["p_correct"]) <= 0.555


@WITH_EFFECTS
def test_other_skills_count_only_where_the_log_has_an_order_across_them(name):
    logs = [kt.read_log(pd.concat([sequences(digit * 6, skill="k0"), sequences("10", skill="k1")])) for digit in "01"]
    weak, strong = (fitted(name).predict(log)["p_correct"].iloc[-2] for log in logs)
    assert weak < strong - 0.03
    unordered = [replace(log, across_skills=False) for log in logs]
    weak, strong = (fitted(name).predict(log)["p_correct"].iloc[-1] for log in unordered)
    tracker = fitted(name).tracker(unordered[0].subset(np.arange(8) < 7))
    assert weak == strong and tracker.predict("s000", "k1") == pytest.approx(weak)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("model", [kt.RPFA(), kt.BKT(student_effect=True)], ids=repr)
def test_in_sample_marks_the_training_answers_and_not_later_ones(model, timed, tmp_path):
    rows = bkt_rows(students=30, ability_sd=1)
    log = kt.read_log(rows.assign(time=pd.to_datetime(1.7e9 + 9 * rows.index, unit="s")) if timed else rows)
    early = (log.frame.index % 10 < 6) & (log.frame["student"] != "7")
    model.fit(log.subset(early)).save(tmp_path / "model.json", students=True)
    fit = kt.load(tmp_path / "model.json")
    assert fit.predict(log.subset(early), students="fitted")["in_sample"].all()
    assert not fit.predict(log.subset(~early), students="fitted")["in_sample"].any()
    assert not fit.predict(log.subset(~early), log.subset(early), "fitted")["in_sample"].any()
    assert fit.predict(log, students="fitted")["in_sample"].tolist() == early.tolist()
