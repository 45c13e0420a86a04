"""One answer counts once, and real practice is never merged away."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ktlib as kt
from ktlib.paths import DATA
from tests.logs.samples import CLOCKS, SAMPLES, answers, by_skill, cells, in_order, practice

ROWS = practice()
EXAMPLE = pd.read_csv(DATA / "example.txt", sep="\t")


def test_cumulative_exports_of_transactions():
    found, expected = kt.read_log([EXAMPLE[:1999], EXAMPLE]), kt.read_log(EXAMPLE)
    assert len(found) == 1501 and found.frame.drop(columns="source").equals(expected.frame.drop(columns="source"))


@pytest.mark.parametrize("clock", CLOCKS)
def test_cumulative_exports(clock):
    rows = CLOCKS[clock](ROWS)
    assert answers(kt.read_log([rows[:80], rows[:160], rows])) == in_order(ROWS)
    assert answers(kt.read_log([rows, rows[:80]])) == in_order(ROWS)


@pytest.mark.parametrize("clock", ["seconds", "epoch", "ids"])
@pytest.mark.parametrize("without", [[], ["item"]])
def test_overlapping_exports(clock, without):
    rows = CLOCKS[clock](ROWS).drop(columns=without)
    assert answers(kt.read_log([rows[100:], rows[:150]])) == in_order(ROWS)


def test_a_blank_time_is_not_repeated_by_a_second_export():
    rows = ROWS.assign(time=ROWS["time"].mask(ROWS.index % 10 == 9))
    assert answers(kt.read_log([rows[:100], rows])) == in_order(ROWS)


@pytest.mark.parametrize("clock", ["days", "none"])
def test_an_overlap_that_nothing_proves_is_asked_about(clock):
    rows = CLOCKS[clock](ROWS)
    with pytest.raises(kt.LogError, match="overlap=False"):
        kt.read_log([rows[:150], rows[100:]])
    assert len(kt.read_log([rows[:150], rows[100:]], overlap=False)) == 290


def test_the_caller_may_say_that_exports_overlap():
    rows = CLOCKS["days"](ROWS)
    assert answers(kt.read_log([rows[:150], rows[100:]], overlap=True)) == in_order(ROWS)


@pytest.mark.parametrize("seed", range(10))
def test_successive_files_with_no_times_lose_nothing(seed):
    rows = practice(seed=seed).drop(columns=["time", "item"]).assign(skill="x")
    assert answers(kt.read_log([rows[:80], rows[80:160], rows[160:]])) == in_order(rows)


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_row_for_each_skill(clock):
    assert answers(kt.read_log(by_skill(CLOCKS[clock](ROWS)))) == in_order(ROWS)


def test_steps_of_a_problem_are_not_its_skills():
    steps = by_skill(CLOCKS["none"](ROWS))
    steps["correct"] = np.random.default_rng(1).integers(2, size=len(steps))
    assert answers(kt.read_log(steps)) == in_order(steps)


@pytest.mark.parametrize(
    ("item", "time", "expected"),
    [
        ("item", "2024-03-01 09:00:07", 2),
        ("item", "2024-03-01 09:00:00", 2),
        ("item", "2024-03-01 09:00", 3),
        ("item", "2024-03-01", 3),
        ("note", "2024-03-01 09:00:07", 3),
    ],
)
def test_equal_rows(read, item, time, expected):
    later = time.replace("03-01", "03-02")
    assert (
        len(read(f"student,skill,{item},correct,time / a,k,q,1,{time} / a,k,q,1,{time} / a,k,q,1,{later}")) == expected
    )


@pytest.mark.parametrize("without", [[], ["Time"]])
def test_samples(without):
    both = pd.concat([EXAMPLE.assign(Sample="All"), EXAMPLE[EXAMPLE["Class"] == "B"].assign(Sample="B")])
    found = kt.read_log(both.assign(Row=np.arange(len(both)) + 1).drop(columns=without))
    assert answers(found) == answers(kt.read_log(EXAMPLE))


def test_a_repeat_that_is_listed_first_keeps_the_answers_place():
    header, *rows = cells("transactions")
    assert answers(kt.read_log(pd.DataFrame(rows[::-1], columns=header))) == SAMPLES["transactions"].answers


def test_attempts_are_derived():
    found, expected = kt.read_log(EXAMPLE.drop(columns="Attempt At Step")), kt.read_log(EXAMPLE)
    assert found.frame.equals(expected.frame)


def test_steps_stay_apart_when_the_item_is_their_problem(read):
    text = "Anon Student Id,Problem Name,Step Name,Outcome,KC (Default) / a,p,1,ERROR,k / a,p,2,OK,k / a,p,1,OK,k"
    assert read(text, columns={"item": "Problem Name"}).frame["retries"].tolist() == [1, 0]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("item", ["item", "note"])
def test_a_plain_table_of_attempts(read, first, item):
    log = read(f"student,skill,{item},correct,attempt / a,k,p,0,{first} / a,k,p,1,{first + 1} / a,k,q,1,{first}")
    assert log.correct.tolist() == [0, 1] and log.frame["retries"].tolist() == [1, 0]


def test_an_attempt_that_counts_opportunities_is_asked_about():
    rows = ROWS.assign(attempt=ROWS.groupby(["student", "skill"]).cumcount() + 1)
    with pytest.raises(kt.LogError, match="'attempt': None"):
        kt.read_log(rows)
    assert answers(kt.read_log(rows, columns={"attempt": None})) == in_order(ROWS)


def test_a_format_is_recognised_after_the_mapping(read):
    text = "ITEST_id,skill,problemId,correct,hint,attemptCount / 8,k,1,0,0,1 / 8,k,1,1,0,2"
    log = read(text, columns={"student": "ITEST_id"})
    assert log.correct.tolist() == [0] and "ASSISTments 2017" in log.origin
    assert len(kt.read_log(EXAMPLE.rename(columns={"Anon Student Id": "Who"}), columns={"student": "Who"})) == 1501


@settings(max_examples=150)
@given(
    seed=st.integers(0, 1000),
    clock=st.sampled_from(list(CLOCKS)),
    start=st.integers(0, 60),
    shared=st.integers(50, 100),
    steps=st.sets(st.sampled_from(["split", "by skill", "reverse", "shuffle"])),
)
def test_any_export_gives_the_clean_log_or_names_the_cause(seed, clock, start, shared, steps):
    clean = practice(180, seed, students=3)
    rows = CLOCKS[clock](clean)
    files = [rows[: start + shared], rows[start:]] if "split" in steps else [rows]
    files = [by_skill(file) if "by skill" in steps else file for file in files]
    if clock != "none":  # the rows' order is then all there is
        files = [file[::-1] if "reverse" in steps else file for file in files]
        files = [file.sample(frac=1, random_state=seed) if "shuffle" in steps else file for file in files]
    try:
        found = answers(kt.read_log(files))
    except kt.LogError as error:
        causes = {"split": "overlap=", "reverse": "newest_first=", "shuffle": "newest_first="}
        assert clock in ("days", "none") and any(re.search(causes[step], str(error)) for step in steps & set(causes))
    else:
        assert found == in_order(clean)
