"""Which records are one and the same, and the order in which a student gave them."""

from collections import Counter

import numpy as np
import pandas as pd

from ktlib.errors import LogError
from ktlib.logs import skills
from ktlib.logs.log import stable_order


def merge_repeats(records: pd.DataFrame, column: str, notes: Counter[str]) -> pd.DataFrame:
    """Merge the rows that share a value of `column`, if each value is one student's one answer.

    Otherwise the column is only an order, such as 1, 2, 3 for each student, and nothing is merged.
    """
    if column not in records or pd.Index(records[column]).is_unique or not _varies(records[column]):
        return records
    group, distinct = records[column].factorize()
    blank = group < 0
    group[blank] = len(distinct) + np.arange(blank.sum())
    groups = len(distinct) + blank.sum()
    first = np.empty(groups, np.int64)
    first[group[::-1]] = np.arange(len(group))[::-1]
    for name in {"student", "item", "outcome", "time"} & set(records):
        codes = records[name].factorize()[0]
        if (codes != codes[first][group]).any():
            return records
    notes["repeats of a record id, merged"] += len(records) - groups
    merged = records.take(first).assign(skill=skills.unite(records["skill"].array, group, groups))
    return merged.sort_index().reset_index(drop=True)


def in_order(records: pd.DataFrame, order_first: bool, notes: Counter[str], source: str) -> pd.DataFrame:
    """Records sorted by student and then by when they were given."""
    student = records["student"].cat.codes.to_numpy()
    names = [name for name in ("order", "record", "row") if name in records and _varies(records[name])]
    if "row" in names and "record" in names and records["record"].dtype == "str":
        names.remove("record")  # DataShop's Row follows the actions, and its Transaction Id is a hash
    numbered = {name: _key(records[name], student) for name in names}
    if _varies(records["file"]) and names:
        # Numbers that start again in each file order nothing across files.
        clash = pd.DataFrame({"s": student, "n": numbered[names[0]], "f": records["file"]}).drop_duplicates()
        if names[0] == "row" or clash.duplicated(["s", "n"]).any():
            numbered = {"file": records["file"].to_numpy(), **numbered}
    keys = list(numbered.values())

    times = [_key(records[name], student) for name in ("time", "other_time") if name in records]
    if not times or not _varies(records["time"]):
        order = _sort([student, *keys])
    else:
        # A column of order that never repeats for a student says more than times, which may be coarse.
        exact = names[:1] == ["order"] and not _ties(student, keys[:1], _sort([student, keys[0]]))
        readings = [[*keys, time] if order_first or exact else [time, *keys] for time in times]
        keys, order = readings[0], _sort([student, *readings[0]])
        if len(readings) == 2:
            if not np.array_equal(order, _sort([student, *readings[1]])):
                raise LogError(
                    f"{source}: the dates could have the day or the month first, and the order of the answers "
                    "depends on which. Say day_first=True or False (--day-first or --month-first)."
                )
            notes["dates read with the month first; the order is the same either way"] += len(order)
        notes["blank times, kept in place"] += records["time"].isna().sum()
    if keys:
        notes["ties in time or order, broken by record id and then by place in the file"] += _ties(
            student,
            keys[1:2] if next(iter(numbered), "") == "file" and len(keys) == len(numbered) else keys[:1],
            order,
        )
    return records if (np.diff(order) == 1).all() else records.take(order).reset_index(drop=True)


def _varies(column: pd.Series) -> bool:
    present = column.dropna()
    return len(present) > 0 and bool((present != present.iloc[0]).any())


def _key(column: pd.Series, student: np.ndarray) -> np.ndarray:
    """Values that sort as the column does. A blank takes the value of the student's previous row."""
    if column.dtype == "str":  # digits inside an id count as numbers
        column = column.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)
    if column.hasnans or column.dtype == "str":
        ranks = pd.Series(column.factorize(sort=True)[0]).where(column.notna().to_numpy())
        return ranks.groupby(student).ffill().fillna(-1).to_numpy()
    return column.to_numpy(np.int64 if column.dtype == "Int64" else None)


def _sort(keys: list[np.ndarray]) -> np.ndarray:
    """A stable sort by student and then by each key. Most exports have each student's rows in order."""
    order = stable_order(keys[0])
    undecided = np.ones(max(len(order) - 1, 0), bool)
    for key in keys:
        key = key[order]
        if (undecided & (key[1:] < key[:-1])).any():
            return np.lexsort(keys[::-1])
        undecided &= key[1:] == key[:-1]
    return order


def _ties(student: np.ndarray, keys: list[np.ndarray], order: np.ndarray) -> int:
    same = [key[1:] == key[:-1] for key in (key[order] for key in [student, *keys])]
    return int(np.logical_and.reduce(same).sum())
