"""A source's cells as text, and the parsing of one column into labels, numbers or outcomes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktlib.errors import LogError
from ktlib.logs.formats import Layout
from ktlib.logs.log import labelled

MISSING = ("", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "\\n")
RIGHT = ("true", "t", "yes", "y", "correct", "right", "ok", "wahr", "vrai", "verdadero")
WRONG = ("false", "f", "no", "n", "incorrect", "wrong", "error", "bug", "falsch", "faux", "falso")
NO_OUTCOME, ERROR, CORRECT, HINT, PARTIAL = range(-1, 4)
_GROUPED = r"^-?[1-9]\d{0,2}(%s\d{3})+(%s\d+)?$"


@dataclass(frozen=True)
class Table:
    """The columns that a layout needs, by their position in the header."""

    name: str
    layout: Layout
    cells: Mapping[int, pa.ChunkedArray]
    place: Callable[[int], str]  # where a row is, in the words of its source: "line 7"
    decimal_comma: bool = False
    across_skills: bool = True

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def fail(self, position: int, bad: np.ndarray, advice: str) -> NoReturn:
        """Raise an error about the first row at which `bad` is true."""
        row = int(np.argmax(bad))
        found = self.cells[position][row].as_py().strip()
        raise LogError(
            f"{self.name}, {self.place(row)}, column {self.layout.header[position].strip()!r}: "
            f"found {repr(found[:80]) if found else 'nothing'}. {advice}"
        )

    def labels(self, position: int) -> pd.Categorical:
        """Text as typed, less surrounding spaces."""
        encoded = pc.dictionary_encode(self.cells[position]).combine_chunks()
        return labelled(encoded.indices.to_numpy(), pc.utf8_trim_whitespace(encoded.dictionary))

    def text(self, position: int, rows: np.ndarray) -> pa.ChunkedArray:
        """Trimmed text at the rows where `rows` is true; null elsewhere, and where it is blank."""
        text = self.cells[position]
        if not rows.all():
            text = pc.if_else(rows, text, None)
        text = pc.utf8_trim_whitespace(text)
        return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)

    def numbers(self, position: int, rows: np.ndarray, whole: bool = False) -> pd.Series:
        """Floats, or exact integers where every cell holds one."""
        cells = self.cells[position]
        # Where the comma marks decimals, a count of 12.500 is twelve and a half thousand.
        points = whole and self.decimal_comma and pc.any(pc.match_substring(cells, ".")).as_py()
        if points or (numbers := plain_numbers(cells)) is None:
            text = self.text(position, rows)
            if points or (numbers := plain_numbers(text)) is None:
                numbers = self._spelt_numbers(position, text, whole)
        return numbers

    def _spelt_numbers(self, position: int, text: pa.ChunkedArray, whole: bool) -> pd.Series:
        """Numbers with decimal commas or thousands separators."""
        spelt = pd.Series(text, dtype="str").str.replace("[ '\u00a0\u202f]", "", regex=True)
        commas, points = (spelt.str.contains(mark, regex=False) for mark in ",.")
        comma_groups = commas.any() and spelt[commas].str.match(_GROUPED % (",", r"\.")).all()
        if comma_groups and not (whole or points.any() or self.decimal_comma or spelt.str.count(",").max() > 1):
            advice = "Its comma could mark decimals or thousands. Save the column without thousands separators."
            self.fail(position, commas.to_numpy(), advice)
        if comma_groups and (whole or not self.decimal_comma):
            spelt = spelt.str.replace(",", "")
        else:
            grouped = spelt.str.match(_GROUPED % (r"\.", ","))
            spelt = spelt.mask(grouped, spelt.str.replace(".", "")).str.replace(",", ".")
        numbers = pd.to_numeric(spelt, errors="coerce").astype(float)
        if (bad := (spelt.notna() & ~np.isfinite(numbers)).to_numpy()).any():
            self.fail(position, bad, "Put a number there, or leave it blank.")
        return numbers

    def outcomes(self, position: int, rows: np.ndarray) -> np.ndarray:
        """One of NO_OUTCOME, ERROR, CORRECT, HINT and PARTIAL for each row."""
        labels = self.labels(position)
        meanings = [_outcome(label, self.layout.format.datashop) for label in labels.categories]
        unknown = np.array([meaning is None for meaning in meanings] + [False])[labels.codes] & rows
        if unknown.any():
            advice = "Use 1 or 0, true or false, yes or no, correct or incorrect, or a share between 0 and 1."
            self.fail(position, unknown, advice)
        return np.array([meaning or 0 for meaning in meanings] + [NO_OUTCOME], np.int8)[labels.codes]


def plain_numbers(text: pa.ChunkedArray) -> pd.Series | None:
    """The column as numbers, if every cell is a finite number as a program would write it."""
    for kind in (pa.int64(), pa.float64()):
        try:
            pc.cast(text[:50], kind)  # a cast that fails late costs as much as one that succeeds
            numbers = pc.cast(text, kind)
        except pa.ArrowInvalid:
            continue
        if kind == pa.int64() or pc.all(pc.is_finite(numbers)).as_py():
            return numbers.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return None


def _outcome(label: str, free_text: bool) -> int | None:
    word = label.casefold()
    if word in RIGHT or word in WRONG:
        return CORRECT if word in RIGHT else ERROR
    if "hint" in word or "help" in word:
        return HINT
    if number := re.fullmatch(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(%?)", word):
        credit = float(number[1].replace(",", ".")) / (100 if number[2] else 1)
        return PARTIAL if 0 < credit < 1 else {1.0: CORRECT, 0.0: ERROR, -1.0: NO_OUTCOME}.get(credit)
    return NO_OUTCOME if free_text or word in MISSING else None
