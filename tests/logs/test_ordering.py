"""What gave the order. Two plausible orders are never settled in silence."""

import pandas as pd
import pytest

import ktlib as kt
from tests.logs.samples import CLOCKS, answers, in_order, practice

ROWS = practice()
HEAD = "student,skill,correct"


def test_a_duration_called_time_gives_way_to_dates(read):
    log = read(
        f"{HEAD},timestamp,time / a,k,0,2024-03-01 09:00,45 / a,k,0,2024-03-01 09:01,30 / a,k,1,2024-03-01 09:02,8"
    )
    assert log.correct.tolist() == [0, 0, 1] and "ordered by 'timestamp'" in log.origin


@pytest.mark.parametrize(
    "times", [("45", "30"), ("14:30", "09:15"), ("12/15 09:00", "1/10 09:00"), ("Dec 15", "Jan 10")]
)
def test_a_time_that_may_start_again_never_moves_rows(read, times):
    text = HEAD + ",time / a,k,0,{} / a,k,1,{}"
    with pytest.raises(kt.LogError, match=r"starts again.*'time': None"):
        read(text.format(*times))
    assert read(text.format(*times), columns={"time": None}).correct.tolist() == [0, 1]
    assert read(text.format(*times), columns={"time": "time"}).correct.tolist() == [1, 0]
    assert read(text.format(*times[::-1])).has("time")


@pytest.mark.parametrize("header", ["created_at", "DateAnswered", "submitted_at", "end_time", "time_done", "Wann"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"])
def test_dates_are_found_by_what_they_hold(read, header, spelling):
    rows = ROWS.drop(columns="time").assign(**{header: ROWS["time"].dt.strftime(spelling)})
    log = read(rows.sample(frac=1, random_state=0).to_csv(index=False))
    assert answers(log) == in_order(ROWS) and f"ordered by {header!r}" in log.origin
    assert log.notes["rows moved by sorting"] > 200


def test_seconds_since_1970_under_another_name_are_asked_about():
    rows = CLOCKS["epoch"](ROWS).rename(columns={"time": "created"})
    assert answers(kt.read_log(rows)) == in_order(ROWS)
    with pytest.raises(kt.LogError, match="'time': 'created'"):
        kt.read_log(rows[::-1])


@pytest.mark.parametrize("clock", CLOCKS)
def test_unrelated_dates_order_nothing(clock):
    born = ROWS["student"].map({"a": "2012-05-01", "b": "2011-01-09", "c": "2013-07-07", "d": "unknown"})
    rows = CLOCKS[clock](ROWS).assign(born=born, exported="2024-06-01", answer_id=1_700_000_000 - ROWS.index)
    log = kt.read_log(rows)
    assert answers(log) == in_order(ROWS) and log.has("time") == ("time" in rows)


def test_the_date_of_an_item_is_not_that_of_an_answer():
    rows = ROWS.assign(written="2020-01-0" + (ROWS["item"] + 1).astype("str"))
    assert answers(kt.read_log(rows)) == in_order(ROWS)
    with pytest.raises(kt.LogError, match="'written' and the order of the rows"):
        kt.read_log(rows.drop(columns="time"))


@pytest.mark.parametrize("rival", ["updated", "order", "order_id"])
def test_two_orders_that_disagree(rival):
    rows = ROWS.assign(**{rival: ROWS["time"].to_numpy()[::-1] if rival == "updated" else 500 - ROWS.index})
    with pytest.raises(kt.LogError, match="different orders"):
        kt.read_log(rows)
    assert answers(kt.read_log(rows, columns={"time": "time"})) == in_order(ROWS)
    assert answers(kt.read_log(rows, columns={"time" if rival == "updated" else "order": rival})) == in_order(
        ROWS[::-1]
    )


def test_a_finer_time_breaks_the_ties_of_a_date():
    rows = CLOCKS["days"](ROWS).assign(submitted=ROWS["time"])[::-1]
    assert answers(kt.read_log(rows)) == in_order(ROWS)


@pytest.mark.parametrize("numbered", [False, True])
def test_newest_first_with_ties(numbered):
    rows = CLOCKS["days"](ROWS)[::-1]
    rows = rows.assign(Row=range(1, len(rows) + 1)) if numbered else rows
    with pytest.raises(kt.LogError, match="newest_first=True"):
        kt.read_log(rows)
    assert answers(kt.read_log(rows, newest_first=True)) == in_order(ROWS)


def test_ties_in_a_file_that_is_sorted_by_skill_are_sound():
    rows = CLOCKS["days"](ROWS).sort_values("skill", kind="stable")
    assert answers(kt.read_log(rows)) == in_order(rows.sort_values("time", kind="stable"))


def test_newest_first_with_no_times():
    log = kt.read_log(CLOCKS["none"](ROWS)[::-1], newest_first=True)
    assert answers(log) == in_order(ROWS) and log.origin.endswith("ordered by place in the file, last first")


@pytest.mark.parametrize(
    ("times", "first"),
    [
        (("2:30 p.m.", "9:15 a.m."), "14:30"),
        (("14:30:00Z", "09:15:00Z"), "14:30"),
        (("2:30\u202fPM", "9:15\u202fAM"), "14:30"),
        (("14:30:00+01:00", "09:15:00+01:00"), "13:30"),
        (("14.30", "9.15"), ""),
        (("1400", "915"), ""),
    ],
)
def test_a_time_of_day_never_loses_the_date(read, times, first):
    log = read(f"{HEAD},date,time / a,k,1,2024-03-02,{times[1]} / a,k,0,2024-03-01,{times[0]}")
    assert log.correct.tolist() == [0, 1] and log.frame["time"][0] == pd.Timestamp(f"2024-03-01 {first}")


@pytest.mark.parametrize(
    ("zone", "utc"), [("GMT+1", "01:10"), ("GMT-5", "07:10"), ("UTC+01:30", "00:40"), ("GMT", "02:10")]
)
def test_google_forms(read, zone, utc):
    log = read(f"Timestamp,{HEAD} / 2024/10/27 2:10:00 AM {zone},a,k,1 / 2024/10/28 2:10:00 AM {zone},a,k,1")
    assert log.frame["time"][0] == pd.Timestamp(f"2024-10-27 {utc}")


def test_time_zones_give_the_order_and_leave_the_clock_as_written(read):
    text = (
        "Anon Student Id,Time,Time Zone,Step Name,Attempt At Step,Outcome,KC (Default) / "
        "a,2024-01-10 15:00:00,UTC,p,1,INCORRECT,k / a,2024-01-10 10:05:00,US/Eastern,q,1,CORRECT,k"
    )
    assert read(text).correct.tolist() == [0, 1] and read(text).frame["time"].dt.hour.tolist() == [15, 10]
    with pytest.raises(kt.LogError, match="'Mars' is not a time zone"):
        read(text.replace("UTC", "Mars"))


def test_a_time_with_an_offset_needs_no_zone(read):
    text = f"{HEAD},time,timezone / a,k,0,2024-03-01T10:00Z,America/New_York / a,k,1,2024-03-01T11:00Z,Europe/Paris"
    assert read(text).correct.tolist() == [0, 1]


@pytest.mark.parametrize(
    "text",
    ["date,clock / a,k,1,2024-03-01,14:00 / a,k,0,2024-03-01,09:00", "answered / a,k,1,20240302 / a,k,0,20240301"],
)
def test_other_columns_that_may_be_times_are_asked_about(read, text):
    with pytest.raises(kt.LogError, match="different orders"):
        read(f"{HEAD},{text}")


@pytest.mark.parametrize(
    ("header", "values"),
    [("date", ("Monday", "Friday")), ("spent", ("00:00:45", "00:00:08")), ("attempt", ("quiz-a", "quiz-b"))],
)
def test_columns_that_only_look_like_a_role(read, header, values):
    text = f"{HEAD},timestamp,{header} / a,k,0,2024-03-01,{values[0]} / a,k,1,2024-03-01,{values[1]}"
    assert read(text).correct.tolist() == [0, 1]


def test_times_in_two_units(read):
    with pytest.raises(kt.LogError, match="different units"):
        read(f"{HEAD},time / a,k,0,1709283600000", f"{HEAD},time / a,k,1,1709370000")


@pytest.mark.parametrize("mark", "-/.")
def test_a_year_of_two_digits_may_come_first(read, mark):
    with pytest.raises(kt.LogError, match="year first"):
        read(f"{HEAD},date / a,k,0,23-12-15 / a,k,1,24-01-10".replace("-", mark))
    assert read(f"{HEAD},date / a,k,0,13-03-24 / a,k,1,02-04-24".replace("-", mark)).correct.tolist() == [0, 1]
