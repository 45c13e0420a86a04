"""A history, and a log that is replayed, give only earlier answers and each of them once."""

import json

import numpy as np
import pandas as pd
import pytest

import ktlib as kt
from ktlib.logs import identity
from tests.logs.samples import CLOCKS, answers, in_order, practice

ROWS = practice()
every_clock = pytest.mark.parametrize("clock", CLOCKS)


def replayed(*logs):
    seen, counts = {}, []
    for log in logs:
        counts.append(int(identity.not_yet_seen(log, seen).sum()))
        identity.note_seen(log, seen)
        seen = json.loads(json.dumps(seen, allow_nan=False))
    return counts


def parts(clock, *cuts):
    return [kt.read_log(CLOCKS[clock](ROWS)[start:end]) for start, end in cuts]


@every_clock
def test_a_history_that_is_earlier(clock):
    early, late = parts(clock, (0, 50), (50, 240))
    whole, rows = late.after(early)
    assert answers(whole) == in_order(ROWS) and [answers(whole)[row] for row in rows] == answers(late)


@every_clock
@pytest.mark.parametrize("size", [1, 7, 60])
def test_successive_logs_are_all_new(clock, size):
    assert replayed(*parts(clock, *((at, at + size) for at in range(0, min(40 * size, 180), size))))[-1] == size


@every_clock
def test_subsets_of_one_log(clock):
    (whole,) = parts(clock, (0, 240))
    is_late = whole.frame["source_row"] >= 100
    early, late = whole.subset(~is_late), whole.subset(is_late)
    assert answers(late.after(whole)[0]) == answers(late.after(early)[0]) == answers(whole)
    assert replayed(early, whole, whole) == [100, 140, 0]
    for log, history in ((early, late), (early, whole)):
        with pytest.raises(kt.LogError, match="earlier than some in the history"):
            log.after(history)
    with pytest.raises(kt.LogError, match="earlier than some in what was replayed"):
        replayed(late, early)


@every_clock
def test_the_same_file_twice(clock):
    one, other = parts(clock, (0, 9), (0, 9))
    assert len(one.after(other)[0]) == 9 and replayed(one, other) == [9, 0]


@pytest.mark.parametrize("clock", ["seconds", "epoch", "ids", "days"])
def test_exports_that_overlap(clock):
    early, late, whole = parts(clock, (0, 120), (100, 240), (0, 240))
    for log, history in ((late, early), (whole, early), (late, whole)):
        assert answers(log.after(history)[0]) == in_order(ROWS)
    assert replayed(early, late, whole) == [120, 120, 0]
    with pytest.raises(kt.LogError, match="earlier than some"):
        early.after(late)


@pytest.mark.parametrize(
    "cuts", [[(0, 120), (0, 240)], [(0, 150), (100, 240)], [(0, 240), (200, 240)], [(0, 9), (0, 20)]]
)
def test_an_overlap_with_no_times_is_refused(cuts):
    history, log = parts("none", *cuts)
    with pytest.raises(kt.LogError, match="seems to repeat"):
        log.after(history)
    with pytest.raises(kt.LogError, match="seems to repeat"):
        replayed(history, log)


def test_short_overlaps_of_many_students_are_refused_but_a_second_sitting_is_not():
    rows = pd.DataFrame({"student": np.repeat(range(30), 12), "item": np.tile(range(12), 30), "skill": "k"})
    first, second = (rows.assign(correct=np.random.default_rng(seed).random(360) < 0.85) for seed in (0, 1))
    with pytest.raises(kt.LogError, match="seems to repeat"):
        kt.read_log(first[first["item"] >= 5]).after(kt.read_log(first[first["item"] < 8]))
    assert len(kt.read_log(second).after(kt.read_log(first))[0]) == 720


def test_an_answer_that_arrives_late_is_refused():
    with pytest.raises(kt.LogError, match="earlier than some"):
        replayed(kt.read_log(ROWS[:100].drop(index=5)), kt.read_log(ROWS))


def test_numbering_may_start_again():
    early, late = (kt.read_log(CLOCKS["none"](rows).assign(order=range(1, 121))) for rows in (ROWS[:120], ROWS[120:]))
    assert answers(late.after(early)[0]) == in_order(ROWS) and replayed(early, late) == [120, 120]


def test_times_must_be_written_one_way():
    with pytest.raises(kt.LogError, match="in seconds, and the history in dates"):
        parts("epoch", (100, 240))[0].after(parts("seconds", (0, 100))[0])


def test_what_is_remembered_is_small_and_never_changes(read):
    seen = {}
    identity.note_seen(read("student,skill,correct,time / a,k,0,2024-03-01 / a,k,1,2024-03-02"), seen)
    assert seen["a"][6:] == [
        "dates",
        2,
        726435419,
        1709251200.0,
        1709337600.0,
        "80401bd479ac8e3c",
        "",
        2,
        256023632,
        0.0,
        0.0,
        "102e919c112e919c",
        "102e919c112e919c",
    ]
    identity.note_seen(kt.read_log(practice(5000, students=1).assign(student="b")), seen)
    assert len(json.dumps(seen["b"])) < 800


def test_a_historys_labels_are_matched(read):
    history = read("student,skill,item,correct,class / 12,circle area,Q1,0,B", keep=["class"])
    log = read("student,skill,item,correct,class / 12.0,Circle\u00a0Area,q1,1,b", keep=["class"])
    whole, rows = log.after(history)
    assert rows.tolist() == [1] and whole.frame[["student", "skill", "item", "class"]].nunique().tolist() == [1] * 4


def test_skills_are_matched_by_id(read):
    history = read("student,skill_id,skill_name,correct / a,1,Area,0 / a,2,Area,0")
    log = read("student,skill_id,skill_name,correct / a,1,Area,1")
    assert history.subset([True, False]).skill_ids == {"Area (1)": "1", "Area (2)": "2"}
    whole = log.after(history)[0]
    assert whole.frame["skill"].tolist() == ["Area", "Area (2)", "Area"]
    assert whole.skill_ids == {"Area": "1", "Area (2)": "2"}
    other = read("student,skill_id,skill_name,correct / a,2,Area,1")
    assert other.after(log)[0].frame["skill"].tolist() == ["Area (1)", "Area"]


def test_assign(read):
    log = read("student,skill,correct / a,k,0 / a,k,1")
    assert log.assign(week=pd.Series([5, 4], index=[1, 0])).numbers("week").tolist() == [4, 5] and not log.has("week")
    for columns, message in (
        ({"time": [1, 2]}, "own roles"),
        ({"week": [1]}, "each of the 2 rows"),
        ({"week": pd.Series([1, 2], index=[7, 8])}, "index of log.frame"),
    ):
        with pytest.raises(kt.LogError, match=message):
            log.assign(**columns)
