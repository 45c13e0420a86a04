"""Outcomes, and the shapes in which other programs write a log."""

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import ktlib as kt
from tests.logs.samples import answers, in_order, practice

ROWS = practice(40)
ACTIONS = "Anon Student Id,Step Name,Attempt At Step,Outcome,KC (Default)"


@pytest.mark.parametrize(
    ("word", "correct"),
    [
        ("Correct (no hint)", 1),
        ("correct without help", 1),
        ("Incorrect, no hints", 0),
        ("HintRequest", 0),
        ("JIT", 0),
        ("ＯＫ", 1),
    ],
)
def test_outcomes_go_by_whole_words(read, word, correct):
    assert read(f'student,skill,correct / a,k,"{word}"').correct.tolist() == [correct]


@pytest.mark.parametrize("word", ["correct after hint", "no hint", "not correct"])
def test_an_outcome_that_says_two_things_is_refused(read, word):
    with pytest.raises(kt.LogError, match=f"found '{word}'"):
        read(f"{ACTIONS} / a,p,1,{word},k")


def test_minus_one_is_wrong_where_nothing_else_is(read):
    assert read("student,skill,correct / a,k,-1 / a,k,+1").correct.tolist() == [0, 1]
    assert read("student,skill,correct / a,k,-1 / a,k,1 / a,k,0").correct.tolist() == [1, 0]


def test_feedback_on_an_error_is_an_error_and_dropped_words_are_named(read):
    log = read(f"{ACTIONS} / a,p,1,JIT,k / a,p,2,OK,k / a,q,1,FREEBIE_JIT,k / a,r,1,STUDY,k")
    assert log.correct.tolist() == [0, 0] and log.notes["rows with no outcome ('STUDY'), dropped"] == 1


@pytest.mark.parametrize(("delimiter", "corner"), [(",", '"",'), (" ", ""), ("\t", "")])
def test_as_r_writes_an_export(read, delimiter, corner):
    lines = [
        '"Anon.Student.Id"|"Step.Name"|"Outcome"|"Input"|"KC..Default."|"KC..Default..1"',
        '"1"|"a"|"p"|"STUDY"|""|"k"|NA',
        '"2"|"a"|"q"|"CORRECT"|"mean\\"|"k"|"j"',
        '"3"|"a"|"r"|"INCORRECT"|"5 in"|NA|NA'.replace(" in", '""' if corner else '\\"'),
        '"4"|"a"|"s"|"INCORRECT"|NA|"k"|NA',
    ]
    assert answers(read(corner + "\n".join(lines).replace("|", delimiter))) == [("a", "j~~k", 1), ("a", "k", 0)]


def test_a_bare_na_is_blank_only_where_text_is_quoted(read):
    assert answers(read('"student","skill","correct" / "a",NA,1 / "a","NA",0')) == [("a", "NA", 0)]


def test_akt(read):
    log = read("0,77 / 11,12,13 / 5,5,6 / 0,1,1 / 1,78 / 12 / 5 / 0")
    assert answers(log) == [("77", "5", 0), ("77", "5", 1), ("77", "6", 1), ("78", "5", 0)]
    assert log.frame["item"].tolist() == ["11", "12", "13", "12"]
    assert answers(read("0,77 / 5,5,6 / 0,1,1 / 1,78 / 5 / 0")) == answers(log)


def test_pykt(read):
    log = read(
        "7366,2 / 11,12 / 5_6,5 / 0,1 / 1709283600000,1709283607000 / 2500,900 / 9,1 / 12 / 5 / 0 / 1709283600000 / NA"
    )
    assert answers(log) == [("7366", "5~~6", 0), ("7366", "5", 1), ("9", "5", 0)]
    assert log.frame[["item", "time", "duration"]].iloc[1].tolist() == ["12", 1709283607000, 0.9]
    assert answers(read("u7,2 / NA / 5,6 / 0,1 / NA / NA")) == [("u7", "5", 0), ("u7", "6", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,Q1,Q2,Q3 / a,1,0,1 / b,0,,1", "gradebook.*melt"),
        ("Name,Quiz 1,Quiz 2 / a,1,0 / b,0,1", "gradebook.*melt"),
        ("Student,Q1,Q2,Q3,Score / a,2,0,5,7 / b,1,1,1,3", "gradebook.*melt"),
        ('[{"student": "a", "skill": "k", "correct": 1}]', "JSON.*read_json"),
        ('{"student": "a", "skill": "k", "correct": 1}\n{"student": "a"}', "JSON.*read_json"),
        ("a,k,1 / a,k,0 / b,k,1", "no header.*Add a first line"),
        ("7,3,1 / 7,3,0 / 8,3,1", "no header.*Add a first line"),
    ],
)
def test_another_shape_is_named(read, text, message):
    with pytest.raises(kt.LogError, match=message):
        read(text)


def test_any_table_that_speaks_arrow():
    class Polars:
        def __arrow_c_stream__(self, requested_schema=None):
            return table.set_column(0, "student", table["student"].cast(pa.string_view())).__arrow_c_stream__()

    table = pa.Table.from_pandas(ROWS.astype({"skill": "category"}))
    assert answers(kt.read_log(table)) == answers(kt.read_log(Polars())) == in_order(ROWS)


@pytest.mark.parametrize(("encoding", "skill"), [("cp1251", "дроби"), ("gbk", "分数")])
def test_encodings(tmp_path, encoding, skill):
    (path := tmp_path / "log.csv").write_text(f"student,skill,correct\na,{skill},1\n", encoding=encoding)
    assert "decoded as cp1252" in kt.read_log(path).origin
    log = kt.read_log(path, encoding=encoding)
    assert log.skills.tolist() == [skill] and f"decoded as {encoding}" in log.origin
    for wrong, message in (("utf-8", "not in the encoding"), ("morse", "not an encoding")):
        with pytest.raises(kt.LogError, match=message):
            kt.read_log(path, encoding=wrong)


def workbook(path, second):
    with pd.ExcelWriter(path) as writer:
        ROWS.to_excel(writer, sheet_name="one", index=False)
        second.to_excel(writer, sheet_name="two", index=False)
    return path


@pytest.mark.parametrize("headers", [{"student": "Kid"}, {"correct": "Got it"}, {"student": "Kid", "skill": "Goal"}])
def test_a_second_sheet_of_answers(tmp_path, headers):
    with pytest.raises(kt.LogError, match="'one', 'two' each hold answers"):
        kt.read_log(workbook(tmp_path / "log.xlsx", ROWS.rename(columns=headers)))


def test_a_roster_is_not_a_sheet_of_answers(tmp_path):
    roster = pd.DataFrame({"student": list("abc"), "class": "B", "consent": ["yes", "no", "yes"]})
    assert answers(kt.read_log(workbook(tmp_path / "log.xlsx", roster))) == in_order(ROWS)


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576", "XFD2"])
def test_a_stray_cell_is_never_filled_in_to(tmp_path, cell):
    book = openpyxl.Workbook()
    book.active.append(["student", "skill", "correct"])
    book.active.append(["a", "k", 1])
    book.active[cell] = "x"
    book.save(tmp_path / "log.xlsx")
    log = kt.read_log(tmp_path / "log.xlsx")
    assert answers(log) == [("a", "k", 1)] and not log.notes


def test_a_step_of_hints_alone_has_no_other_action(read):
    log = read(f"{ACTIONS} / a,p,1,HINT,k / a,p,2,HINT,k / a,q,1,HINT,k / a,q,2,OK,k / b,p,1,HINT,k")
    assert kt.describe(log)["actions"] == 5 and kt.describe(log.subset([False, False, True]))["actions"] == 1
    steps = "Anon Student Id,First Attempt,Hints,Incorrects,Corrects,KC (Default) / a,hint,2,0,0,k / a,hint,1,0,1,k"
    assert kt.describe(read(steps))["actions"] == 4
