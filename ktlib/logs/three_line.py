"""The benchmarks' three-line files. Each student has a length, a line of skill ids and a line of outcomes."""

import hashlib
import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ktlib.errors import LogError
from ktlib.logs.formats import Request
from ktlib.logs.table import Table


def _rows(lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    """The numbered lines that are not blank, from the first that holds a lone whole number."""
    started = False
    for number, line in enumerate(lines, 1):
        cells = re.sub("[;\t|]", ",", line).replace('"', "").strip(", \r\n").split(",")
        started = started or (len(cells) == 1 and cells[0].isdecimal())
        if started and cells != [""]:
            yield number, cells


def recognises(lines: Iterator[str]) -> bool:
    first = [cells for _, cells in itertools.islice(_rows(itertools.islice(lines, 10)), 3)]
    return len(first) == 3 and all(cell.strip().isdecimal() for cell in first[1])


def read(name: str, lines: Iterator[str], request: Request) -> Table:
    """The file as a plain table. It has no student ids, so they come from its content and their position."""
    skills: list[str] = []
    outcomes: list[str] = []
    lengths, outcome_lines = [], []
    rows = _rows(lines)
    for number, length in rows:
        block = list(itertools.islice(rows, 2))
        found = [len(cells) for _, cells in block]
        if len(block) < 2 or [length, length] != [[str(count)] for count in found]:
            raise LogError(
                f"{name}, line {number}: expected a length, then that many skills, then that many outcomes; "
                f"found {','.join(length)[:40]!r}, then lines of {found} values. Repair or remove this student."
            )
        skills += block[0][1]
        outcomes += block[1][1]
        lengths.append(found[0])
        outcome_lines.append(block[1][0])

    digest = hashlib.sha256(",".join([str(lengths), *skills, *outcomes]).replace(" ", "").encode()).hexdigest()
    student = np.repeat(np.arange(len(lengths)), lengths)
    labels = pa.array([f"{digest[:10]}-{position:07d}" for position in range(len(lengths))])
    columns = [labels.take(student), pa.array(skills), pa.array(outcomes)]
    return Table(
        name,
        request.layout(["student", "skill", "correct"], name),
        {position: pa.chunked_array([column]) for position, column in enumerate(columns)},
        lambda row: f"line {outcome_lines[student[row]]}",
        across_skills=False,  # an answer with several skills may be repeated, with no id to merge it by
    )
