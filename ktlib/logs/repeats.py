"""Rows that are one and the same answer, within a file or across files. `identity` says what that means."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd

from ktlib.errors import LogError
from ktlib.logs import identity, skills
from ktlib.logs.ordering import key, lexical_order, students, varies
from ktlib.logs.table import CORRECT
from ktlib.logs.times import to_the_second

MANY = 20  # rows or times: enough to show a pattern


def by_id(records: pd.DataFrame, column: str, notes: Counter[str]) -> pd.DataFrame:
    """Merge the rows that share a value of `column`, if each value is one student's one answer.

    Otherwise the column is only an order, such as 1, 2, 3 for each student, and nothing is merged.
    """
    if column not in records or pd.Index(records[column]).is_unique or not varies(records[column]):
        return records
    rows = np.flatnonzero(records[column].notna())
    first = _firsts(len(records), rows, records[column].iloc[rows].factorize()[0])
    for name in {"student", "item", "outcome", "time"} & set(records):
        codes = records[name].factorize()[0]
        if (codes != codes[first]).any():
            return records
    if "row" in records:  # a repeat's number is not the answer's, wherever it is listed
        records = records.assign(row=records.groupby([first, records.get("file", first)])["row"].transform("min"))
    return _merged(records, first, "repeats of a record id, merged", notes).reset_index(drop=True)


def by_content(records: pd.DataFrame, overlap: bool | None, notes: Counter[str], source: str) -> pd.DataFrame:
    """Merge the sorted records that are one answer, though no id says so."""
    timed = "time" in records and varies(records["time"])
    if "sample" in records and varies(records["sample"]):
        first = _across(records, ["file", "sample"], records["time"] if timed else None)
        records = _merged(records, first, "repeats in another sample, merged", notes)
    if overlap is not False and varies(records["file"]):
        records = _merged(records, _across_files(records, overlap, source), "repeats in another file, merged", notes)
    if "item" not in records:
        return records
    if timed:
        records = _merged(records, _same_second(records), "repeats of an item at one time, merged", notes)
    return _merged(records, _row_per_skill(records, timed), "rows for an answer's other skills, merged", notes)


def _merged(records: pd.DataFrame, first: np.ndarray | None, note: str, notes: Counter[str]) -> pd.DataFrame:
    """The first row of each answer, with the skills of all its rows. `first` is that row, for each row."""
    if first is None or (kept := first == np.arange(len(records))).all():
        return records
    notes[note] += (~kept).sum()
    return records[kept].assign(skill=skills.unite(records["skill"].array, (kept.cumsum() - 1)[first], kept.sum()))


def _firsts(size: int, rows: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each of `size` rows, the first row of its group. Only `rows` are in groups."""
    first, heads = np.arange(size), np.empty(len(rows), int)
    heads[group[::-1]] = rows[::-1]
    first[rows] = heads[group]
    return first


def _alike(table: pd.DataFrame, *more: str) -> pd.api.typing.DataFrameGroupBy:
    """The rows, grouped by all that one answer's rows have in common, and by more."""
    names = [name for name in ("student", "item", "step", "outcome", "attempt", "view", *more) if name in table]
    return table.groupby(names, sort=False, dropna=False)


def _across(records: pd.DataFrame, parts: list[str], moment: pd.Series | None) -> np.ndarray:
    """Pair off equal rows of different parts. Equal rows within one part stay apart."""
    part = records.groupby(parts, dropna=False).ngroup().to_numpy()
    student = students(records).astype(np.int64)
    if moment is not None:
        records = records.assign(moment=key(moment, student * (part.max() + 1) + part))
    rows = np.flatnonzero(pd.Series(part).groupby(student).transform("nunique") > 1)
    shared = records.assign(part=part).iloc[rows]
    shared = shared.assign(nth=_alike(shared, "moment", "skill", "part").cumcount())
    return _firsts(len(records), rows, _alike(shared, "moment", "skill", "nth").ngroup().to_numpy())


def _across_files(records: pd.DataFrame, overlap: bool | None, source: str) -> np.ndarray | None:
    """Equal rows in two files are one if their time is exact, or if one file holds all of the others."""
    file = records["file"].to_numpy()
    if "record" in records and not records["record"].hasnans and varies(records["record"]):
        numbered_as_one = not records.duplicated(["student", "record"]).any()
        if numbered_as_one and records.groupby("file")["record"].min().is_unique:
            return None
    timed = "time" in records and records["time"].notna().groupby(file).any().all() and varies(records["time"])
    moment = records["time"] if timed else records.groupby(["student", "file"]).cumcount()
    first = _across(records, ["file"], moment)
    paired = np.bincount(first)[first] > 1
    if timed and (overlap or not paired.any() or to_the_second(moment)):
        return first
    inside = pd.Series(paired).groupby(file).all()
    if (~inside).sum() <= 1 and (overlap or (paired.sum() >= 2 * MANY and varies(records["outcome"][paired]))):
        return first
    if timed or overlap or _runs_repeat(records):
        merge = "say overlap=True (--overlap)" if timed else "give each answer in one file only"
        raise LogError(
            f"{source}: the files hold equal answers, and no exact time or id tells repeats from further practice. "
            f"If the exports overlap, {merge}. If they do not, say overlap=False (--no-overlap)."
        )
    return None


def _runs_repeat(records: pd.DataFrame) -> bool:
    """Whether some two files share more of their students' runs of answers than chance allows."""
    what = records["item" if "item" in records and not records["item"].hasnans else "skill"]
    prints = identity.fingerprints(what, (records["outcome"] == CORRECT).to_numpy())
    runs: dict[int, dict[str, bytes]] = {}
    for (file, student), rows in records.groupby(["file", "student"]).indices.items():
        runs.setdefault(file, {})[student] = prints[rows].tobytes()
    return any(
        identity.beyond_chance([(one[student], other[student]) for student in one if student in other])
        for one, other in itertools.combinations(runs.values(), 2)
    )


def _same_second(records: pd.DataFrame) -> np.ndarray | None:
    """One student cannot answer one item twice at one exact time."""
    student, time = students(records), records["time"]
    moment = key(time, student)
    if ((moment[1:] > moment[:-1]) | (student[1:] != student[:-1])).all():
        return None
    order = lexical_order([student, moment])
    tied = (np.diff(student[order]) == 0) & (np.diff(moment[order]) == 0)
    rows = np.sort(order[np.append(tied, False) | np.append(False, tied)])
    rows = rows[(time.notna() & records["item"].notna()).to_numpy()[rows]]
    shared = records.iloc[rows]
    actions = "attempt" in records and "record" in records and not records["record"].hasnans  # may be that quick
    answers = _alike(shared, "time", *["record"] * actions)
    if not to_the_second(time):
        # Round times are exact too, if they are written in full and no two different answers share one.
        in_full = records["seconds"].all() and (time.dtype.kind == "M" or time.nunique() >= MANY)
        if not in_full or answers.ngroups > shared.groupby(["student", "time"]).ngroups:
            return None
    return _firsts(len(records), rows, answers.ngroup().to_numpy())


def _row_per_skill(records: pd.DataFrame, timed: bool) -> np.ndarray | None:
    """Rows that spell out an item's skills: the item always comes as one row for each, all with one outcome."""
    item, skill = records["item"].array.codes.astype(np.intp), records["skill"].array.codes
    some_skill = np.zeros(item.max() + 2, skill.dtype)
    some_skill[item] = skill
    several = np.zeros(len(some_skill), bool)
    several[item[some_skill[item] != skill]] = True
    rows = np.flatnonzero(several[item] & (item >= 0))
    same_item = (np.diff(item) == 0) & (np.diff(students(records)) == 0)
    if not len(rows) or (not timed and 4 * (same_item & (np.diff(skill) != 0)).sum() < len(rows)):
        return None
    moment = key(records["time"], students(records)) if timed else np.append(0, ~same_item).cumsum()
    if timed and 4 * (np.diff(moment) == 0).sum() < len(rows):
        return None
    shared = records.assign(moment=moment).iloc[rows]
    shared = shared.assign(nth=_alike(shared, "moment", "skill").cumcount())
    answer = _alike(shared, "moment", "nth").ngroup().to_numpy()
    by_item = shared.assign(size=np.bincount(answer)[answer]).groupby("item")
    always = (by_item["size"].transform("min") == by_item["skill"].transform("nunique")).to_numpy()
    if always.mean() <= 0.5:  # then the rows are steps of a problem, and a few agree by chance
        return None
    return _firsts(len(records), rows[always], pd.factorize(answer[always])[0])
