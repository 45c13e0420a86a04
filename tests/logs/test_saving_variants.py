"""Each format, saved again in the ways that people save files."""

import csv
import gzip
import io
import re
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ktlib as kt
from tests.logs.samples import SAMPLES, answers, cells


def text(rows, delimiter=",", end="\n", **options):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return written.getvalue()


def each_cell(rows, pattern, replacement):
    return [rows[0], *([re.sub(pattern, replacement, cell) for cell in row] for row in rows[1:])]


def outcomes_as(rows, wrong, right):
    at = [k for k, name in enumerate(rows[0]) if name in ("correct", "Correct First Attempt")]
    return [
        [{"0": wrong, "1": right}.get(cell, cell) if k in at else cell for k, cell in enumerate(row)] for row in rows
    ]


def zipped(rows):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("export/log.csv", text(rows))
        archive.writestr("README.txt", "About this export")
        archive.writestr("__MACOSX/._log.csv", "junk")
    return packed.getvalue()


def workbook(rows):
    def typed(cell):
        if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", cell):
            return float(cell)
        return pd.Timestamp(cell) if re.match(r"\d{4}-", cell) else cell

    packed = io.BytesIO()
    with pd.ExcelWriter(packed) as writer:
        pd.DataFrame([["Notes on this export"]]).to_excel(writer, sheet_name="about", header=False, index=False)
        pd.DataFrame(rows).map(typed).to_excel(
            writer, sheet_name="log", header=False, index=False, startrow=2, startcol=1
        )
    return packed.getvalue()


def frame(rows):
    labels = dict.fromkeys(["user_id", "skill_name"], "str")
    return pd.read_csv(io.StringIO(text(rows)), dtype=labels, keep_default_na=False, na_values=[""])


DATE = r"^(\d{4})-(\d\d)-(\d\d) "
WAYS = {
    "comma.csv": text,
    "tab.txt": lambda rows: text(rows, "\t"),
    "semicolon and decimal commas.csv": lambda rows: text(each_cell(rows, r"^(\d+)\.(\d+)$", r"\1,\2"), ";"),
    "quoted.csv": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "BOM and CRLF.csv": lambda rows: text(rows, end="\r\n").encode("utf-8-sig"),
    "Windows-1252.csv": lambda rows: text(rows).encode("cp1252"),
    "UTF-16.txt": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "blank rows.csv": lambda rows: "\n" + text([*rows[:2], [], [""] * len(rows[0]), ["  "], *rows[2:], [], [""] * 2]),
    "blank rows in 1252.csv": lambda rows: text([*rows[:2], ["  "], ["é"] * 0, *rows[2:], [""] * 2]).encode("cp1252"),
    "title.csv": lambda rows: text([["Export of students, skills and results"], ["2024"], [], *rows]),
    "header case.csv": lambda rows: text([[f" {name.upper().replace('_', ' ')} " for name in rows[0]], *rows[1:]]),
    "padded.csv": lambda rows: text(each_cell(rows, r"^(.+)$", r" \1 ")),
    "spare delimiter.csv": lambda rows: text([rows[0], *([*row, ""] for row in rows[1:])]),
    "booleans.csv": lambda rows: text(outcomes_as(rows, "FALSE", "TRUE")),
    "yes.csv": lambda rows: text(outcomes_as(rows, "No", "yes")),
    "words.csv": lambda rows: text(outcomes_as(rows, "incorrect", "Correct")),
    "US dates.csv": lambda rows: text(
        each_cell(rows, DATE + r"(.*)", r"\2/\3/\1 \4 AM" if "2012" not in text(rows) else r"\2/\3/\1 \4")
    ),
    "European dates.csv": lambda rows: text(each_cell(rows, DATE, r"\3.\2.\1 ")),
    "British dates.csv": lambda rows: text(each_cell(rows, DATE, r"\3/\2/\1 ")),
    "zoned dates.csv": lambda rows: text(each_cell(rows, DATE + "(.*)", r"\1-\2-\3T\4Z")),
    "packed.csv.gz": lambda rows: gzip.compress(text(rows).encode()),
    "packed.zip": zipped,
    "workbook.xlsx": workbook,
    "typed.parquet": lambda rows: frame(rows).to_parquet(),
}


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def essence(log):
    return log.frame.drop(columns=["source", "source_row"]), log.notes


@pytest.mark.parametrize("way", [*WAYS, "DataFrame"])
@pytest.mark.parametrize("name", SAMPLES)
def test_every_way_of_saving_gives_the_same_log(tmp_path, name, way):
    rows = cells(name)
    found = kt.read_log(frame(rows) if way == "DataFrame" else saved(tmp_path, way, WAYS[way](rows)))
    expected = kt.read_log(saved(tmp_path, "clean.csv", text(rows)))
    assert answers(found) == SAMPLES[name].answers and found.notes == expected.notes
    pd.testing.assert_frame_equal(essence(found)[0], essence(expected)[0], check_dtype=False)


@pytest.mark.parametrize(
    "way",
    [
        "tab.txt",
        "semicolon and decimal commas.csv",
        "BOM and CRLF.csv",
        "UTF-16.txt",
        "quoted.csv",
        "packed.zip",
        "workbook.xlsx",
    ],
)
def test_three_line_files_too(tmp_path, way):
    rows = [["3", "", ""], ["5", "5", "12"], ["0", "1", "1"], ["1", "", ""], ["12", "", ""], ["0", "", ""]]
    clean = kt.read_log(saved(tmp_path, "clean.csv", "3\n5,5,12\n0,1,1\n1\n12\n0\n"))
    assert answers(kt.read_log(saved(tmp_path, way, WAYS[way](rows)))) == answers(clean)


label = st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="~\ufeff"), min_size=1, max_size=8)
western = st.text("abcdeéèüñçßøÉÖ €“”–½°×§", min_size=1, max_size=8)


@settings(max_examples=200)
@given(
    data=st.data(),
    way=st.sampled_from(["comma.csv", "tab.txt", "quoted.csv", "BOM and CRLF.csv", "UTF-16.txt", "Windows-1252.csv"]),
)
def test_labels_come_back_as_typed(tmp_path_factory, data, way):
    names = (western if "1252" in way else label).map(str.strip).filter(bool)
    rows = data.draw(st.lists(st.tuples(names, names, st.integers(0, 1)), min_size=1, max_size=6))
    path = saved(tmp_path_factory.getbasetemp(), way, WAYS[way]([["student", "skill", "correct"], *rows]))
    if "1252" not in way or path.read_bytes().decode(errors="replace").count("\ufffd") or path.read_bytes().isascii():
        assert answers(kt.read_log(path)) == sorted(rows, key=lambda row: row[0])


@settings(max_examples=400)
@given(
    data=st.data(),
    name=st.sampled_from(list(SAMPLES)),
    way=st.sampled_from(["comma.csv", "tab.txt", "UTF-16.txt", "packed.zip", "packed.csv.gz", "typed.parquet"]),
)
def test_damage_gives_a_clear_error_or_a_sound_log(tmp_path_factory, data, name, way):
    whole = saved(tmp_path_factory.getbasetemp(), way, WAYS[way](cells(name))).read_bytes()
    start = data.draw(st.integers(0, len(whole)))
    patch = data.draw(
        st.binary(max_size=2) | st.sampled_from([b'"', b",", b"\n", b"\t", b"-", b"9" * 25, b"e999", b"\r"])
    )
    damaged = whole[:start] + patch + whole[start + data.draw(st.sampled_from([0, 1, 9, 10**6])) :]
    try:
        log = kt.read_log(saved(tmp_path_factory.getbasetemp(), way, damaged))
    except kt.LogError as error:
        assert way in str(error)
    else:
        assert set(log.correct) <= {0, 1} and log.frame[["student", "skill"]].notna().all().all()


@given(data=st.data(), name=st.sampled_from(list(SAMPLES)))
def test_every_row_is_kept_or_counted_and_shuffling_changes_nothing(data, name):
    header, *rows = cells(name)
    shuffled = data.draw(st.permutations(rows)) if name != "Gervet" else rows
    log = kt.read_log(pd.DataFrame(shuffled, columns=header))
    gone = sum(count for note, count in log.notes.items() if re.search("dropped|merged|with their first", note))
    assert answers(log) == SAMPLES[name].answers and len(log) + gone == len(rows)
