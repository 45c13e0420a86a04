"""From one table's cells to typed records, with the same columns whatever the format."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktlib.limits import check_limit
from ktlib.logs import skills
from ktlib.logs.formats import spelling
from ktlib.logs.log import SKILL_SEPARATOR, labelled
from ktlib.logs.table import CORRECT, HINT, NO_OUTCOME, Table, plain_numbers
from ktlib.logs.times import read_times


def read_records(table: Table, day_first: bool | None, notes: Counter[str]) -> pd.DataFrame:
    """The rows that have an outcome. `other_time` is there if day and month could be either way round."""
    check_limit("rows", len(table), table.name)
    roles = table.layout.roles
    student = table.labels(roles["student"])
    blank = student.isna()
    for position in table.cells if blank.any() else ():
        blank &= pc.equal(pc.utf8_trim_whitespace(table.cells[position]), "").to_numpy()
    header = _repeats_header(table, student)
    notes["repeated header lines, dropped"] += header.sum()

    outcome = table.outcomes(roles["correct"], ~header)
    rows = (outcome != NO_OUTCOME) & ~header
    notes["rows with no outcome, dropped"] += (~rows & ~header & ~blank).sum()
    if (nameless := rows & student.isna()).any():
        table.fail(roles["student"], nameless, "Give every answer its student, or remove the row.")

    columns = {"student": student, "skill": _skills(table), "outcome": outcome}
    columns["source_row"] = np.arange(len(table), dtype=np.int32)
    columns |= _context(table, rows, notes)
    for role in ("help", "first_action"):
        if role in columns:
            outcome[(columns.pop(role) == 1) & (outcome != NO_OUTCOME)] = HINT
    if "time" in roles:
        readings = read_times(table, rows, day_first)
        columns |= dict(zip(("time", "other_time"), readings, strict=False))
        notes["times cut to minutes and seconds, not used"] += 0 if readings else rows.sum()
    if "order" in roles:
        columns["order"] = table.numbers(roles["order"], rows, whole=True)
    for role in {"record", "row"} & set(roles):
        columns[role] = _ids(table, role, rows)
    for role in {"skill_name", "widget"} & set(roles):
        columns[role] = table.labels(roles[role])
    if "item" in roles or "step" in roles:
        columns["item"] = _items(table)
    columns |= {f"keep {name}": table.labels(position) for name, position in table.layout.kept.items()}
    records = pd.DataFrame(columns, copy=False)
    return records if rows.all() else records[rows].reset_index(drop=True)


def _repeats_header(table: Table, student: pd.Categorical) -> np.ndarray:
    """Header lines left inside a file that was pasted together from several."""
    header, roles = table.layout.header, table.layout.roles
    found = student == header[roles["student"]].strip()
    if found.any():
        outcome = pc.utf8_trim_whitespace(table.cells[roles["correct"]])
        found &= pc.equal(outcome, header[roles["correct"]].strip()).to_numpy()
    return found


def _skills(table: Table) -> pd.Categorical:
    layout = table.layout
    columns = [table.labels(position) for position in layout.skills]
    if len(columns) > 1:
        rows = [np.flatnonzero(column.codes >= 0) for column in columns]
        listed = pd.api.types.union_categoricals([column[at] for column, at in zip(columns, rows, strict=True)])
        return skills.unite(listed, np.concatenate(rows), len(table))
    labels = columns[0].categories
    check_limit("skills", len(labels), table.name)
    if spelling(layout.header[layout.skills[0]]) == "skillid" and layout.format.id_separator:
        labels = labels.str.replace(layout.format.id_separator, SKILL_SEPARATOR)
    return skills.relabel(labelled(columns[0].codes, labels.where(labels != layout.format.no_skill, "")))


def _items(table: Table) -> pd.Categorical:
    """A step is an item only together with its problem."""
    parts = [table.labels(table.layout.roles[role]) for role in ("item", "step") if role in table.layout.roles]
    if len(parts) == 1:
        return parts[0]
    size = len(parts[1].categories) + 1
    codes, pairs = pd.factorize((parts[0].codes.astype(np.int64) + 1) * size + parts[1].codes + 1)
    problem, step = (part.categories.insert(0, "") for part in parts)
    return labelled(codes, (problem[pairs // size] + " / " + step[pairs % size]).where(pairs > 0, ""))


def _ids(table: Table, role: str, rows: np.ndarray) -> pd.Series | pd.Categorical:
    """Ids as numbers where they are numbers, so that 10 comes after 9."""
    position = table.layout.roles[role]
    if (numbers := plain_numbers(table.cells[position])) is not None and numbers.dtype == "Int64":
        return numbers
    text = table.text(position, rows)
    if pc.any(pc.match_substring_regex(text, r"\pL.*\pL|^\pL|\d-")).as_py():
        return pd.Series(text, dtype="str")
    return table.numbers(position, rows, whole=True)


def _context(table: Table, rows: np.ndarray, notes: Counter[str]) -> dict[str, np.ndarray]:
    """The numeric columns, with NaN for blanks."""
    roles = table.layout.roles
    counts = ("milliseconds", "hints", "retries", "attempts", "attempt", "original")
    found = {
        role: table.numbers(roles[role], rows, whole=role in counts).to_numpy(float, na_value=np.nan)
        for role in ("duration", *counts)
        if role in roles
    }
    for role in {"help", "first_action"} & set(roles):  # 1 is a hint; ASSISTments' 2 is a scaffold
        found[role] = pc.is_in(pc.utf8_trim_whitespace(table.cells[roles[role]]), _YES).to_numpy() * CORRECT
    if "milliseconds" in found:
        found["duration"] = found.pop("milliseconds") / 1000
    if "attempts" in found:
        found["retries"] = np.maximum(found.pop("attempts") - 1, 0)
    for role in {"duration", "hints", "retries"} & set(found):
        negative = found[role] < 0
        notes[f"negative values of {role}, left blank"] += (negative & rows).sum()
        found[role] = np.where(negative, np.nan, found[role])
    return found


_YES = pa.array(["1", "1.0", "1,0", "true", "True", "TRUE", "hint"])
