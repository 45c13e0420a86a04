import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import ktlib as kt
from ktlib.evaluate import gain
from tests.simulated import bkt_rows, sequences


def test_each_flag_of_the_report():
    def skill(name, students=400, **truth):
        return bkt_rows(len(name), students, **truth).assign(skill=name)

    rows = [
        skill("good", learn=0.3),
        skill("too little data", students=9),
        skill("too few errors", initial=0.95, slip=0.03),
        skill("no learning", initial=0.8, learn=0, forget=0.1),
        skill("errors stay high", initial=0.02, learn=0.05),
        sequences(*["1011", "0111", "1101", "1110"] * 3, skill="cannot tell"),
    ]
    report = kt.skill_report(kt.read_log(pd.concat(rows)))["skill_report"].set_index("skill")
    assert report["flag"].tolist() == report.index.tolist()
    assert report["share_after_mastery"].idxmax() == "too few errors"


def practice(rng, learner, students, spread, rate, stop, length=10):
    """One skill of its own difficulty. `rate` is a logistic learner's slope, or the chance that a BKT one learns."""
    ability, t = rng.normal(0, spread, (students, 1)), np.arange(length)
    if learner == "logistic":
        log_odds = rng.uniform(-0.5, 1) + rate * t
    else:
        learns = rng.random((students, length)) < np.where(t == 0, rng.uniform(0.2, 0.6), rate)
        log_odds = logit(np.where(learns.cumsum(axis=1) > 0, 0.9, 0.2))
    right = rng.random((students, length)) < expit(log_odds + ability)
    stays = np.ones_like(right)
    if stop:
        stays[:, 3:] = (right[:, :-3] & right[:, 1:-2] & right[:, 2:-1]).cumsum(axis=1) == 0
    student, opportunity = np.nonzero(stays)
    return pd.DataFrame({"student": student, "opportunity": opportunity + 1, "correct": right[stays].astype(int)})


def report_on(rows):
    return kt.skill_report(kt.read_log(rows[["student", "skill", "correct"]]))["skill_report"].set_index("skill")


@pytest.mark.parametrize("stop", [False, True], ids=["all stay", "3 in a row"])
@pytest.mark.parametrize("spread", [0.2, 1.5])
@pytest.mark.parametrize("students", [25, 300])
@pytest.mark.parametrize("learner", ["logistic", "bkt"])
def test_flags_are_seldom_false_and_find_clear_cases(learner, students, spread, stop):
    rng = np.random.default_rng(0)
    rows = pd.concat(
        practice(rng, learner, students, spread, rate, stop).assign(skill=f"{kind} {number}")
        for kind, rate in {"flat": 0, "learned": 0.25}.items()
        for number in range(40)
    )
    flags = report_on(rows)["flag"]
    flat, learned = flags.filter(like="flat"), flags.filter(like="learned")
    assert (flat == "good").mean() <= 0.1 and (learned == "no learning").mean() <= 0.1
    assert (learned == "good").mean() >= (0.9 if students == 300 else 0.5)
    assert students == 25 or (flat == "no learning").mean() >= 0.3


@pytest.mark.parametrize("true", [-0.5, 0, 1.5])
def test_the_gain_is_recovered_from_two_kinds_of_student_who_leave_on_their_third_success(true):
    rng, t = np.random.default_rng(0), np.arange(1, 41)
    level = rng.choice([-1.6, 1.1], (20_000, 1))
    right = rng.random((20_000, 40)) < expit(level + true * np.log10(t))
    stays = right.cumsum(axis=1) - right < 3
    student, opportunity = np.nonzero(stays)
    found = gain.estimate_gain(student, opportunity + 1, right[stays], last=10)
    assert found["gain_low"] < true < found["gain_high"] < found["gain_low"] + 0.25
    assert found["last_error_rate_if_all_stayed"] == pytest.approx(expit(-level - true).mean(), abs=0.015)


def test_few_skills_of_the_skill_builder_show_no_learning():
    flags = kt.skill_report(kt.simulate.skill_builder())["skill_report"]["flag"]
    assert len(flags) == 54 and (flags == "no learning").sum() <= 2 and (flags == "good").sum() >= 40


def test_a_skill_whose_errors_rise_borrows_no_slope_from_the_others():
    rng = np.random.default_rng(0)
    answers = np.array([rng.permutation(25) >= errors for errors in (3, 7, 11, 8, 6, 9)]).T
    rising = pd.DataFrame({"student": np.repeat(range(25), 6), "skill": "rising", "correct": answers.ravel() * 1})
    others = [practice(rng, "logistic", 25, 0.5, 0.5, False, 6).assign(skill=name) for name in "abc"]
    together, alone = (report_on(rows).loc["rising"] for rows in (pd.concat([rising, *others]), rising))
    assert together["flag"] in ("no learning", "cannot tell") and together["gain"] == alone["gain"] < 0


@pytest.mark.parametrize(
    ("answers", "flag", "ends"),
    [
        (["0011"] * 8, "too little data", [np.nan, np.nan]),
        (["0000"] * 300, "errors stay high", [-np.inf, np.inf]),
        (["1111"] * 300, "too few errors", [-np.inf, np.inf]),
    ],
)
def test_answers_that_say_nothing_of_a_gain_give_none(answers, flag, ends):
    row = report_on(sequences(*answers)).iloc[0]
    assert row["flag"] == flag
    np.testing.assert_equal(row[["gain", "gain_low", "gain_high"]].tolist(), [np.nan, *ends])


def test_practice_after_mastery_follows_a_right_answer():
    rows = pd.concat([bkt_rows(students=100, initial=0.8, slip=0.25, length=15), sequences("1" * 9 + "01", skill="k0")])
    log = kt.read_log(rows.astype({"student": "str"})[["student", "skill", "correct"]])
    sure = kt.BKT().fit(log).predict(log)["known_before"] >= 0.9
    after_right = log.frame.groupby("student")["correct"].shift() == 1
    share = kt.skill_report(log, mastery=0.9)["skill_report"]["share_after_mastery"].item()
    assert share == pytest.approx((sure & after_right).mean()) and share < sure.mean()
