"""A small made-up file of each format, with its quirks, and the answers that it must give."""
# ruff: noqa: E501

from typing import NamedTuple

import numpy as np
import pandas as pd


class Sample(NamedTuple):
    text: str  # cells are separated by |
    answers: list  # student, skill, correct, in order
    notes: dict


SAMPLES = {
    "plain": Sample(
        """student|skill|correct|time|duration
zoë|fractions|1|2024-03-14 10:05:00|2.5
al|área, plane|0|2024-03-13 09:00:00|11
zoë|fractions|0|2024-03-02 10:00:00|3.25
al||1|2024-03-13 09:01:00|4
al|b~~a~~b|0.5|2024-03-13 09:02:00|
al|fractions||2024-03-13 09:03:00|1""",
        [("al", "área, plane", 0), ("al", "a~~b", 0), ("zoë", "fractions", 0), ("zoë", "fractions", 1)],
        {"with no skill": 1, "with no outcome": 1, "partial credit": 1},
    ),
    "pyBKT": Sample(
        """order_id|user_id|skill_name|correct
10|7|1_2|1
9|7|1_2|0
11|7|1_2|-1
12|007|NA|1""",
        [("007", "NA", 1), ("7", "1_2", 0), ("7", "1_2", 1)],
        {"with no outcome": 1},
    ),
    "Gervet": Sample(
        """user_id|item_id|timestamp|correct|skill_id
1|5|0|1|3
1|4|0|0|3""",
        [("1", "3", 1), ("1", "3", 0)],
        {},
    ),
    "transactions": Sample(
        """Row|Transaction Id|Anon Student Id|Time|Duration (sec)|Problem Name|Problem View|Step Name|Attempt At Step|Outcome|Action|KC(Own)|KC(Own)|KC (Single-KC)
1|f1|s|2024-03-14 10:00:00|.|p||5" rod|1|HINT_REQUEST|button|||all
2|e2|s|2024-03-14 10:00:00|4|p||5" rod|2|Incorrect|text|wrong||all
3|d3|s|2024-03-14 10:00:09|9|p||y|1|bug|text|c||all
4|c4|s|2024-03-14 10:00:12|3|p||5" rod|3|OK|text|b|a|all
5|b5|s|2024-03-14 10:00:15|3|p||y|2|ERROR|text|d||all
6|a6|s|2024-03-14 10:00:20|5|p||||STUDY||||
7|a7|s|2024-03-14 10:00:30|10|p||5" rod|1|correct|text|a||all
8|f1|s|2024-03-14 10:00:00|.|p||5" rod|1|HINT_REQUEST|button|||all""",
        [("s", "a~~b", 0), ("s", "c~~d", 0), ("s", "a", 1)],
        {"with no outcome": 1, "repeats": 1, "later attempts": 3, "hints as first": 1, "ties": 1},
    ),
    "student-step": Sample(
        """Row|Anon Student Id|Problem Name|Step Name|First Transaction Time|Step Duration (sec)|First Attempt|Incorrects|Hints|KC (Default)|KC (Other)
1|s|p|y|2024-03-14 10:00:20|.|correct|0|0|b~~a|x
2|s|p|x|2024-03-14 10:00:10|30|hint|1|2|a|x
3|s|p|z|2024-03-14 10:00:50|8|incorrect|1|0|a|x""",
        [("s", "a", 0), ("s", "a~~b", 1), ("s", "a", 0)],
        {"hints as first": 1},
    ),
    "KDD Cup": Sample(
        """Row|Anon Student Id|Step Name|Step Start Time|First Transaction Time|Correct First Attempt|Hints|KC(SubSkills)
10|s|x|01:00.0|01:05.0|1|0|[Rule: a+b; {c, d}]
9|s|y|59:00.0|59:05.0|0|1|a
11|s|z|02:00.0|02:05.0|1|0|
9|s|y|59:00.0|59:05.0|0|1|a""",
        [("s", "a", 0), ("s", "[Rule: a+b; {c, d}]", 1)],
        {"times cut": 4, "repeats": 1, "with no skill": 1},
    ),
    "ASSISTments 2009": Sample(
        """order_id|user_id|problem_id|original|correct|attempt_count|ms_first_response|skill_id|skill_name|hint_count|first_action
100|5|1|1|1|1|2500|1|Área|0|0
99|5|2|1|0|0|-7|2||3|1
101|5|3|0|1|1|900|3|Área|0|0
100|5|1|1|1|1|2500|2||0|0
102|5|4|1|1|1|900|||0|0""",
        [("5", "2", 0), ("5", "2~~Área (1)", 1), ("5", "Área (3)", 1)],
        {"repeats": 1, "with no skill": 1, "scaffolding": 1, "negative": 1, "hints as first": 1},
    ),
    "ASSISTments 2012": Sample(
        """problem_log_id|skill|problem_id|user_id|start_time|correct|answer_text|skill_id
8|Mean|1|5|2012-09-28 15:11:27|0.6|two¶lines|40
9|Mean|2|5|2012-09-28 15:10:00.5|1|x|40""",
        [("5", "Mean", 1), ("5", "Mean", 0)],
        {"partial credit": 1},
    ),
    "ASSISTments 2015": Sample(
        """user_id|log_id|sequence_id|correct
5|20|7014|1
5|3|7014|0""",
        [("5", "7014", 0), ("5", "7014", 1)],
        {},
    ),
    "ASSISTments 2017": Sample(
        """studentId|skill|problemId|startTime|timeTaken|correct|hint|attemptCount
8|area|1|1096470301|49|0|1|1
8|area|1|1096470350|4|1|0|2
8|noskill|2|1096470354|6|1|0|1
8|area|3|1096470360|18|1|0|1""",
        [("8", "area", 0), ("8", "area", 1)],
        {"later attempts": 1, "with no skill": 1, "hints as first": 1},
    ),
}


def cells(name):
    return [line.replace("¶", "\n").split("|") for line in SAMPLES[name].text.split("\n")]


def answers(log):
    return list(log.frame[["student", "skill", "correct"]].itertuples(index=False, name=None))


def practice(size=240, seed=0, students=4):
    """Coin flips in time order, to the second. Items recur, and each has one skill or two."""
    rng = np.random.default_rng(seed)
    item = rng.integers(6, size=size)
    return pd.DataFrame(
        {
            "student": rng.choice(list("abcdefgh"[:students]), size),
            "skill": np.array(["x", "y", "z", "x~~y", "y~~z", "x~~z"])[item],
            "item": item,
            "correct": rng.integers(2, size=size),
            "time": pd.Timestamp("2024-03-01 09:00") + pd.to_timedelta(rng.integers(1, 9000, size).cumsum(), "s"),
        }
    )


def by_skill(rows):
    return rows.assign(skill=rows["skill"].str.split("~~")).explode("skill")


def in_order(rows):
    """The answers of a table that is oldest first, as `answers` gives them."""
    ordered = rows.sort_values("student", kind="stable")
    return list(ordered[["student", "skill", "correct"]].itertuples(index=False, name=None))


CLOCKS = {
    "seconds": lambda rows: rows,
    "epoch": lambda rows: rows.assign(time=rows["time"].dt.as_unit("s").astype("int64")),
    "ids": lambda rows: rows.drop(columns="time").assign(log_id=1000 + np.arange(len(rows))),
    "days": lambda rows: rows.assign(time=rows["time"].dt.strftime("%Y-%m-%d")),
    "none": lambda rows: rows.drop(columns="time"),
}
