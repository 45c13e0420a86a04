"""The one reader: any source in, a Log out."""

import filecmp
import itertools
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow

from ktlib.errors import LogError
from ktlib.limits import check_limit
from ktlib.logs import skills
from ktlib.logs.actions import roll_up
from ktlib.logs.formats import ANY_KC_MODEL, Request, kc_columns, spelling
from ktlib.logs.log import Log, labelled, stack, tidy
from ktlib.logs.ordering import in_order, merge_repeats
from ktlib.logs.records import read_records
from ktlib.logs.sources import open_table
from ktlib.logs.table import CORRECT, HINT, PARTIAL
from ktlib.paths import PathLike

Source: TypeAlias = PathLike | pd.DataFrame
OPTIONAL = ("item", "time", "duration", "hints", "retries", "help", "widget")
RESERVED = ("student", "skill", "correct", "source", "source_row", "help")


def read_log(
    source: Source | Sequence[Source],
    *,
    columns: Mapping[str, str] | None = None,
    kc_model: str | None = None,
    keep: Sequence[str] = (),
    day_first: bool | None = None,
    scaffolding: bool = True,
) -> Log:
    """Read a file, a DataFrame, or several of them as one log. The header says which format it is.

    Args:
        source: A path, a DataFrame, or a list of them, oldest first.
        columns: Headers for roles that are not recognised, such as `{"student": "Pupil"}`. The roles are
            student, skill, correct, item, time, order, duration, hints, retries and widget.
        kc_model: Which `KC (...)` columns of a DataShop export give the skills.
        keep: Other columns to carry into `log.frame`, as text.
        day_first: Whether 3/4/2024 is in April. Needed only where the order of answers depends on it.
        scaffolding: Whether to keep ASSISTments' scaffolding questions.
    """
    request = Request(columns or {}, kc_model, [keep] if isinstance(keep, str) else keep)
    sources = _named_sources(source)
    name = " + ".join(sources) if len(sources) < 4 else f"{next(iter(sources))} and {len(sources) - 1} more"
    notes: Counter[str] = Counter()
    files = [_read_one(file, label, request, day_first, notes) for label, file in sources.items()]
    parts, origins, names, across_skills = zip(*files, strict=True)

    records = stack(_alike(parts, name))
    del files, parts
    records = in_order(merge_repeats(records, "record", notes), "order" in request.columns, notes, name)
    if "attempt" in records:
        records = roll_up(records, notes)
    records = _answers(records, scaffolding, notes, name)

    known = {key: shown for found in names for key, shown in found.items()}
    skill, skill_ids = skills.with_names(records["skill"].array, known) if known else (records["skill"], {})
    frame = {
        "student": records["student"],
        "skill": skill,
        "correct": (records["outcome"] == CORRECT).astype(np.int8),
        "source": labelled(records["file"].to_numpy(), list(sources)),
        "source_row": records["source_row"],
    }
    frame |= {column: records[column] for column in OPTIONAL if _informative(records, column)}
    for kept in request.keep:
        if kept in RESERVED:
            raise LogError(f"keep: the log has a column {kept!r} of its own. Rename yours to keep it.")
        frame.setdefault(kept, records[f"keep {kept}"])
    counts = {note: int(count) for note, count in notes.items() if count}
    log = Log(
        tidy(pd.DataFrame(frame, copy=False)),
        name,
        counts,
        "; ".join(dict.fromkeys(origins)),
        all(across_skills),
        skill_ids,
    )
    check_limit("skills", len(log.skills), name)
    pyarrow.default_memory_pool().release_unused()  # the cells' memory, which a fit can use
    return log


def kc_models(source: Source, columns: Mapping[str, str] | None = None) -> list[str]:
    """The names of the KC models in a DataShop export."""
    ((name, file),) = _named_sources(source).items()
    found = list(kc_columns(open_table(file, name, Request(columns or {}, ANY_KC_MODEL, ())).layout.header))
    if not found:
        raise LogError(f"{name}: there are no 'KC (...)' columns, so there are no KC models to compare.")
    return found


def _named_sources(source: Source | Sequence[Source]) -> dict[str, Path | pd.DataFrame]:
    given: list = list(source) if isinstance(source, list | tuple) else [source]
    if not given or not all(isinstance(one, str | os.PathLike | pd.DataFrame) for one in given):
        raise LogError("read_log needs a path, a DataFrame, or a list of them.")
    named: dict[str, Path | pd.DataFrame] = {}
    for one in given:
        file = one if isinstance(one, pd.DataFrame) else Path(one).expanduser()
        base = file.name if isinstance(file, Path) else "DataFrame"
        labels = (base if copy == 1 else f"{base} ({copy})" for copy in itertools.count(1))
        named[next(label for label in labels if label not in named)] = file
    paths = [path for path in named.values() if isinstance(path, Path) and path.is_file()]
    for one, other in itertools.combinations(paths, 2):
        if filecmp.cmp(one, other, shallow=False):
            raise LogError(f"{one.name} and {other.name} have the same content. Give it once.")
    return named


def _read_one(
    source: Path | pd.DataFrame, name: str, request: Request, day_first: bool | None, notes: Counter[str]
) -> tuple[pd.DataFrame, str, dict[str, str], bool]:
    """A source's records, a description of it, its skills' names, and whether it is ordered across skills."""
    table = open_table(source, name, request)
    layout = table.layout
    records = read_records(table, day_first, notes)
    if records.empty:
        outcomes = layout.header[layout.roles["correct"]]
        raise LogError(f"{name}: it has no outcomes. Column {outcomes!r} must say which answers were right.")
    names = {}
    if "skill_name" in records and spelling(layout.header[layout.skills[0]]) == "skillid":
        names = skills.names_of(records["skill"].array, records["skill_name"].array)
    if (
        layout.format.names_hints
        or (records["outcome"] == HINT).any()
        or {"attempt", "first_action"} & set(layout.roles)
    ):
        records["help"] = (records["outcome"] == HINT).astype(np.float32)
    origin = str(layout) if table.across_skills else "three-line file"
    return merge_repeats(records, "row", notes), origin, names, table.across_skills


def _alike(parts: Sequence[pd.DataFrame], name: str) -> list[pd.DataFrame]:
    """The files' records, numbered by file, with columns that can be stacked."""
    for column in ("time", "record"):
        if len({pd.api.types.is_numeric_dtype(part[column]) for part in parts if column in part}) > 1:
            raise LogError(f"{name}: the {column} column holds numbers in only some files. Write it one way.")
    present = {column for part in parts for column in part}
    alike = []
    for number, part in enumerate(parts):
        part = part.assign(file=np.int16(number))
        if "attempt" in present and "attempt" not in part:
            part["attempt"] = -1.0
        if "other_time" in present and "other_time" not in part and "time" in part:
            part["other_time"] = part["time"]
        alike.append(part)
    return alike


def _answers(records: pd.DataFrame, scaffolding: bool, notes: Counter[str], name: str) -> pd.DataFrame:
    wanted = records["skill"].notna()
    notes["answers with no skill, dropped"] += (~wanted).sum()
    if "original" in records:
        scaffolds = wanted & (records["original"] == 0)
        notes[f"scaffolding answers, {'kept' if scaffolding else 'dropped'}"] += scaffolds.sum()
        wanted &= ~scaffolds | scaffolding
    if not wanted.any():
        counts = ", ".join(f"{count:,} {note}" for note, count in notes.items() if count)
        raise LogError(f"{name}: no answers are left ({counts}). Check the skill and outcome columns.")
    records = records if wanted.all() else records[wanted]
    notes["partial credit, counted as errors"] += (records["outcome"] == PARTIAL).sum()
    notes["hints as first action, counted as errors"] += (records["outcome"] == HINT).sum()
    return records


def _informative(records: pd.DataFrame, column: str) -> bool:
    """A blank column counts as absent, and so does a time that never changes."""
    if column not in records:
        return False
    values = records[column]
    return bool(values.notna().any() and (column != "time" or values.min() < values.max()))
