"""A near miss is matched or refused, and an option is used or refused."""

import numpy as np
import pandas as pd
import pytest

import ktlib as kt
from ktlib import Term
from tests.simulated import bkt_rows, sequences

ROWS = bkt_rows(students=40, skills=2, ability_sd=1).replace({"k0": "circle area", "k1": "área~~3"})
MODELS = [
    kt.BKT(by={"initial": "cohort", "learn": "item_pair"}, student_effect=True),
    kt.BKT(by={"guess": "item"}, q_matrix=True),
    kt.ItemRPFA(),
    kt.RPFA(),
]
RETYPED = {
    "skill": {"circle area": "Circle\u00a0Area", "área~~3": "3.0~~A\u0301REA"},
    "cohort": {"B": "b"},
    "item": {"i1": "I1"},
}


def read(rows):
    return kt.read_log(rows, keep=["cohort"])


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_retyped_labels_give_the_same_predictions(model):
    fit = model.fit(read(ROWS))
    retyped = ROWS.replace(RETYPED).assign(student=ROWS["student"].astype(str) + ".0")
    students = "online" if fit.students is None else "fitted"
    found, expected = (fit.predict(read(rows), students=students).sort_values("source_row") for rows in (retyped, ROWS))
    np.testing.assert_allclose(found["p_correct"], expected["p_correct"])
    assert not found["new_skill"].any() and "Circle\u00a0Area" in found["skill"].tolist()

    late = ROWS.index % 20 >= 13
    found = fit.predict(read(retyped[late]), read(ROWS[~late]), students).sort_values("source_row")
    np.testing.assert_allclose(found["p_correct"], expected["p_correct"][late])

    live, replayed = (fit.tracker(read(ROWS[~late])) for _ in range(2))
    replayed.replay(read(retyped[late]))
    for row in retyped[late].to_dict("records"):
        live.update(**row)
    for tracker in (live, replayed):
        pd.testing.assert_frame_equal(tracker.state(), fit.tracker(read(ROWS)).state())


def test_labels_that_one_log_keeps_apart_stay_apart_and_a_third_spelling_is_refused():
    log = kt.read_log(pd.concat([sequences("01", "11", skill="Area"), sequences("00", skill="area")]))
    fit = kt.BKT().fit(log.subset(log.frame["skill"] == "Area"))
    assert fit.predict(log.subset(log.frame["skill"] == "area"))["new_skill"].all()
    with pytest.raises(kt.LogError, match="could be any of 'Area', 'area'"):
        kt.BKT().fit(log).predict(kt.read_log(sequences("1", skill="AREA")))


def test_a_log_of_other_skills_is_refused_and_state_marks_new_ones():
    fit, other = kt.BKT().fit(read(ROWS)), kt.read_log(sequences("01", skill="Unit 1"))
    for use in (fit.predict, fit.tracker, fit.smooth):
        with pytest.raises(kt.LogError, match="knows none of its skills"):
            use(other)
    state = fit.tracker(kt.read_log(pd.concat([sequences("1", skill="circle area"), sequences("1")]))).state()
    assert state.set_index("skill")["new_skill"].to_dict() == {"a": True, "circle area": False}


def test_skills_that_share_a_name_are_told_apart_by_id(tmp_path):
    def log_of(*ids):
        rows = [sequences(*[str(id % 2) * 3] * 5).assign(skill_id=id, skill_name="Area") for id in ids]
        return kt.read_log(
            pd.concat([*rows, sequences("01").assign(skill_id=9, skill_name="Mean")]).drop(columns="skill")
        )

    kt.BKT().fit(log_of(1, 2)).save(tmp_path / "model.json")
    both, alone = kt.load(tmp_path / "model.json"), kt.BKT().fit(log_of(1))
    for id in (1, 2):
        found = both.predict(log_of(id)).query("skill == 'Area'")["p_correct"]
        assert found.tolist() == both.predict(log_of(1, 2)).query(f"skill == 'Area ({id})'")["p_correct"].tolist()
    new = alone.predict(log_of(1, 2)).groupby("skill")["new_skill"].all()
    assert new.to_dict() == {"Area (1)": False, "Area (2)": True, "Mean": False}
    assert alone.predict(log_of(2)).query("skill == 'Area'")["new_skill"].all()


def test_fixed_takes_a_number_or_a_near_miss_for_a_skill_and_survives_a_fold_that_lacks_it():
    log = kt.read_log(pd.concat([bkt_rows(students=20), sequences("01", skill=1)]))
    model = kt.BKT(fixed={"guess": {1: 0.25, "K0": 0.3}, "initial": {1.0: 0}})
    assert model.fit(log).skills["guess"].to_dict() == {"1": 0.25, "k0": 0.3}
    first = kt.cross_validate(model, log).predictions.query("skill == '1'").iloc[0]
    assert first["new_skill"] and first["p_correct"] == pytest.approx(0.25, abs=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Term("column", 0.3, column="x"),
        lambda: Term("column", column="x", over="student"),
        lambda: Term("intercept", 0.5),
        lambda: Term("S", ghosts=2),
        lambda: Term("S", log="yes"),
    ],
)
def test_an_option_that_a_term_would_ignore_is_refused(make):
    with pytest.raises(kt.LogError):
        make()
