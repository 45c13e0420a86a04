import gzip
import zipfile

import pandas as pd
import pytest

import ktlib as kt
from ktlib import limits
from tests.logs.samples import SAMPLES, answers, cells


def frame(name):
    header, *rows = cells(name)
    return pd.DataFrame(rows, columns=header)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_gives_its_answers_and_notes(name):
    log, expected = kt.read_log(frame(name)), SAMPLES[name]
    assert answers(log) == expected.answers and len(log.notes.keys() - {"rows moved by sorting"}) == len(expected.notes)
    assert {key: count for key in expected.notes for note, count in log.notes.items() if key in note} == expected.notes


def test_transactions_give_the_real_actions_as_context():
    found = kt.read_log(frame("transactions")).frame
    assert found[["source_row", "hints", "retries", "help"]].to_numpy().tolist() == [
        [0, 1, 1, 1],
        [2, 0, 1, 0],
        [6, 0, 0, 0],
    ]
    assert found["duration"].fillna(-1).tolist() == [-1, 9, 10] and found["widget"].tolist() == [
        "button",
        "text",
        "text",
    ]


def test_datashop_files_may_hold_stray_quotation_marks(read):
    lines = ["Anon Student Id|Step Name|First Attempt|KC (Default)", 's|"5|correct|a', 's|6"|hint|"b']
    assert answers(read("\n".join(lines).replace("|", "\t"))) == [("s", "a", 1), ("s", '"b', 0)]


def test_the_three_releases_of_assistments_agree():
    per_skill = frame("ASSISTments 2009").assign(skill_name=["Area", "Mean", "Mode", "Mean", ""])
    per_skill.loc[5] = ["103", "5", "5", "1", "0", "2", "800", "1", "Area", "0", "0"]
    joined = per_skill.drop(index=3).assign(skill_id=["1_2", "2", "3", "", "1"])
    logs = [answers(kt.read_log(rows)) for rows in (per_skill, pd.concat([per_skill, per_skill[:2]]), joined)]
    assert logs[0] == logs[1] == logs[2] and ("5", "Area~~Mean", 1) in logs[0]
    assert len(kt.read_log(per_skill, scaffolding=False)) == len(logs[0]) - 1


def test_the_kc_model_is_chosen_or_asked_for():
    steps = frame("student-step")
    assert set(kt.read_log(steps, kc_model="other").skills) == {"x"} and kt.kc_models(steps) == ["Default", "Other"]
    with pytest.raises(kt.LogError, match=r"kc_model.*'First', 'Other'"):
        kt.read_log(steps.rename(columns={"KC (Default)": "KC (First)"}))
    with pytest.raises(kt.LogError, match="Did you mean 'Other'"):
        kt.read_log(steps, kc_model="Othr")


def test_three_line_students_are_never_shared_between_files(read):
    log = read("2\n1,2,\n1,0,\n2\n1,2,\n1,0,\n", "2\n1,2\n1,1\n")
    assert (len(log), len(log.students), log.across_skills) == (6, 3, False)


def test_numbering_by_student_or_skill_loses_nothing(read):
    assert len(read("order_id,user_id,skill,correct\n1,a,x,1\n2,a,x,1\n1,b,x,1\n2,b,x,1\n")) == 4
    assert len(read("Row,student,skill,correct\n1,a,x,1\n2,a,x,1\n1,a,y,0\n2,a,y,1\n")) == 4
    assert len(read("order_id,student,skill,correct\n0,a,x,1\n0,a,x,1\n")) == 2
    assert len(read("student,skill,correct\na,x,1\na,x,1\n")) == 2


def test_labels_are_text(read):
    names = ["007", "7", "NA", "1_2", "a+b", "x[1", "7.0", "null", "."]
    assert (
        read("student,skill,correct\n" + "".join(f"s, {name} ,1\n" for name in names)).frame["skill"].tolist() == names
    )


def test_valid_utf8_is_read_as_utf8_however_odd(read):
    assert read("student,skill,correct\na,\x1b[32mÁrea\x1b[0m,1\n").skills.tolist() == ["\x1b[32mÁrea\x1b[0m"]


def test_a_blank_time_keeps_its_place(read):
    log = read("student,skill,correct,time\na,3,1,30\nb,9,1,1\na,4,1,\na,1,1,9\na,2,1,\n", columns={"time": "time"})
    assert log.frame["skill"].tolist() == list("12349") and log.notes["blank times, kept in place"] == 2


def test_large_ids_and_times_keep_their_order(read):
    assert read(f"student,skill,correct,time\na,2,1,{2**60 + 1}\na,1,1,{2**60}\na,3,1,\n").frame[
        "skill"
    ].tolist() == list("132")


def test_a_date_and_a_time_of_day_are_joined(read):
    log = read("Student,Topic,Correct,Date,Time\na,2,1,14 March 2024,9:00 AM\na,1,1,13 March 2024,4:30 PM\n")
    assert log.frame["skill"].tolist() == ["1", "2"] and log.frame["time"][0] == pd.Timestamp("2024-03-13 16:30")


def test_day_or_month_first(read):
    text = "student,skill,correct,time\na,x,1,{}\na,y,1,{}\n"
    with pytest.raises(kt.LogError, match="day_first"):
        read(text.format("1/2/2024", "2/1/2024"))
    assert [read(text.format("1/2/24", "2/1/24"), day_first=first).frame["skill"][0] for first in (True, False)] == [
        "y",
        "x",
    ]
    assert "either way" in str(read(text.format("1/2/2024", "1/3/2024")).notes)
    with pytest.raises(kt.LogError, match="line 2, column 'time'"):
        read(text.format("13/2/2024", "2/13/2024"))


def test_thousands_separators(read):
    log = read('student,skill,correct,order,duration\na,2,1,"1,000","1,234.5"\na,1,1,999,2\n')
    assert log.frame["duration"].tolist() == [2, 1234.5]
    log = read("order_id;user_id;skill;correct;ms_first_response\n1.000;a;2;1;12.500\n999;a;1;1;900\n")
    assert log.frame["duration"].tolist() == [0.9, 12.5]
    with pytest.raises(kt.LogError, match="decimals or thousands"):
        read('student,skill,correct,duration\na,x,1,"1,234"\n')


def test_files_merge_by_time_or_else_in_the_order_given(read):
    early, late = (
        "Row,student,skill,correct,time\n5,a,x,1,10\n6,a,y,1,20\n",
        "Row,student,skill,correct,time\n5,a,z,1,30\n",
    )
    found = read(late, early, columns={"time": "time"}).frame
    assert found[["skill", "source", "source_row"]].to_numpy().tolist() == [
        ["x", "log1.csv", 0],
        ["y", "log1.csv", 1],
        ["z", "log.csv", 0],
    ]
    assert read(early.replace("time", "other"), late.replace("time", "other")).frame["skill"].tolist() == list("xyz")
    assert (
        len(
            read("log_id,student,skill,correct\n1,a,x,1\n2,a,x,0\n", "log_id,student,skill,correct\n2,a,x,0\n3,a,x,0\n")
        )
        == 3
    )
    with pytest.raises(kt.LogError, match="same content"):
        read(early, early)


def test_a_header_in_the_middle_is_not_an_answer(read):
    assert answers(read("student,skill,correct\na,x,1\nstudent,skill,correct\nb,x,0\n")) == [
        ("a", "x", 1),
        ("b", "x", 0),
    ]


def test_columns_map_and_keep(read):
    log = read(
        "Who,What,Right?,Class,correct\na,x,no,07,1\n",
        columns={"student": "who", "skill": "What", "correct": "Right?"},
        keep=["Class"],
    )
    assert answers(log) == [("a", "x", 0)] and log.frame["Class"].tolist() == ["07"]


def test_source_row_joins_back_and_nothing_is_shared_with_the_caller(tmp_path):
    rows = frame("plain").set_axis(list("uvwxyz"))
    before, log = rows.copy(), kt.read_log(rows)
    assert (
        rows.equals(before) and rows["student"].iloc[log.frame["source_row"]].tolist() == log.frame["student"].tolist()
    )
    found = log.frame
    found.loc[0, "correct"] = 9
    log.notes.clear()
    assert answers(log) == SAMPLES["plain"].answers and log.notes
    with pytest.raises(ValueError, match="read-only"):
        log.correct[0] = 9


def test_a_subset_has_only_its_own_labels():
    log = kt.read_log(frame("plain"))
    part = log.subset(log.frame["student"] == "zoë")
    assert (part.students.tolist(), part.skills.tolist(), part.frame["source_row"].tolist()) == (
        ["zoë"],
        ["fractions"],
        [2, 0],
    )
    with pytest.raises(kt.LogError, match="one True or False"):
        log.subset([0, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "log.csv: the file is empty"),
        ("student,skill,correct\n", "no rows under the header"),
        ("who,skill,correct\na,x,1\n", "no column for student among 'who'.*--column student="),
        (
            'Title\n\nstudent,skill,correct\na,"two\nlines",1\n\na,x,maybe\n',
            "log.csv, line 7, column 'correct': found 'maybe'. Use 1 or 0",
        ),
        ("student,skill,correct\na,x,2\n", "line 2, column 'correct': found '2'"),
        ("student,skill,correct\na,x,1\n,x,1\n", "line 3, column 'student': found nothing"),
        ("student,skill,correct\na,x,1\nb,x\n", "line 3: found 2 cells where the table has 3"),
        ("student,skill,correct\na,x,y,1\n", "line 2: found 4 cells"),
        ('student,skill,correct,note\na,x,1,"open\nb,x,1,\nc,x,0,\n', "line 2: a quotation mark is not closed"),
        ("student,skill,correct,correct\na,x,1,0\n", "2 columns are called 'correct'"),
        ("student,skill,correct,duration\na,x,1,soon\n", "line 2, column 'duration': found 'soon'"),
        ("student,skill,correct,time\na,x,1,2024-01-05\na,x,1,today\n", "line 3, column 'time': found 'today'"),
        ("student,skill,correct\na,x,\n", "no outcomes"),
        ("student,skill,correct\na,,1\n", "no answers are left"),
        ("2\n1,2\n1,0\n3\n1,2\n1,0\n", "line 4: expected a length"),
        ("\0\0binary", "not a text file"),
    ],
)
def test_bad_input_names_the_place_and_the_remedy(read, text, message):
    with pytest.raises(kt.LogError, match=message):
        read(text)


@pytest.mark.parametrize("what", limits.LIMITS)
def test_limits(read, monkeypatch, what):
    assert limits.LIMITS["rows"] >= 100_000_000
    monkeypatch.setitem(limits.LIMITS, what, 1)
    with pytest.raises(kt.LogError, match=f"more than 1 {what}"):
        read("student,skill,correct\na,x,1\nb,y,0\n")


def test_the_unpacked_size_is_what_counts(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "unpacked bytes", 10_000)
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"0" * 10**6))
    with zipfile.ZipFile(tmp_path / "log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.csv", "0" * 10**6)
    for name in ("log.gz", "log.zip"):
        with pytest.raises(kt.LogError, match="unpacked bytes"):
            kt.read_log(tmp_path / name)


def test_a_model_too_large_for_memory_is_refused():
    many = [str(number) for number in range(300_000)]
    with pytest.raises(kt.LogError, match=r"GiB.*penalised"):
        kt.RPFA().fit(kt.read_log(pd.DataFrame({"student": many, "skill": many, "correct": 1})))
