"""A source's cells as text, and the parsing of one column into labels, numbers or outcomes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktlib.errors import LogError
from ktlib.logs.formats import Header
from ktlib.logs.frames import labelled

MISSING = ("", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "\\n")
RIGHT = ("true", "t", "yes", "y", "correct", "right", "ok", "ok ambiguous", "wahr", "vrai", "verdadero")
WRONG = ("false", "f", "no", "n", "incorrect", "wrong", "error", "bug", "jit", "freebie jit", "falsch", "faux", "falso")
MINUS_ONE, NO_OUTCOME, ERROR, CORRECT, HINT, PARTIAL = range(-2, 4)
_GROUPED = r"^-?[1-9]\d{0,2}(%s\d{3})+(%s\d+)?$"


@dataclass(frozen=True)
class Table:
    """The columns that the roles need, by their position in the header."""

    name: str
    header: Header
    cells: Mapping[int, pa.ChunkedArray]
    place: Callable[[int], str]  # where a row is, in the words of its source: "line 7"
    decimal_comma: bool = False
    across_skills: bool = True
    kind: str = ""  # for `Log.origin`, where the header does not say it
    encoding: str = "utf-8"

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def fail(self, position: int, bad: np.ndarray, advice: str) -> NoReturn:
        """Raise an error about the first row at which `bad` is true."""
        row = int(np.argmax(bad))
        found = self.cells[position][row].as_py().strip()
        raise LogError(
            f"{self.name}, {self.place(row)}, column {self.header.names[position].strip()!r}: "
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
        if (pc.min(pc.binary_length(text)).as_py() or 0) > max(map(len, MISSING)):
            return text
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

    def outcomes(self, position: int, rows: np.ndarray, notes: Counter[str]) -> np.ndarray:
        """One of NO_OUTCOME, ERROR, CORRECT, HINT and PARTIAL for each row. Words that are dropped are noted."""
        labels = self.labels(position)
        words = labels.categories.tolist()
        meanings = [outcome_of(word, self.header.format.datashop) for word in words]
        unknown = np.isin(labels.codes, [at for at, meaning in enumerate(meanings) if meaning is None]) & rows
        if unknown.any():
            advice = "Use 1 or 0, true or false, yes or no, correct or incorrect, or a share between 0 and 1."
            self.fail(position, unknown, advice)
        signed = CORRECT in meanings and ERROR not in meanings  # +1 and -1, with no other way to be wrong
        for at, word in enumerate(words):
            count = (rows & (labels.codes == at)).sum() if meanings[at] in (MINUS_ONE, NO_OUTCOME) else 0
            if meanings[at] == MINUS_ONE:
                meanings[at] = ERROR if signed else NO_OUTCOME
                notes["outcomes of -1 with no 0, counted as errors"] += count * signed
            if meanings[at] == NO_OUTCOME:
                notes[f"rows with no outcome ({word[:40]!r}), dropped"] += count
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


def outcome_of(label: str, free_text: bool = False) -> int | None:
    """What a label says of an answer, going by whole words. None if that is not clear."""
    label = unicodedata.normalize("NFKC", label)
    if label.casefold() in MISSING:
        return NO_OUTCOME
    if number := re.fullmatch(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?)\s*(%?)", label.replace("−", "-")):
        credit = float(number[1].replace(",", ".")) / (100 if number[2] else 1)
        return PARTIAL if 0 < credit < 1 else {1.0: CORRECT, 0.0: ERROR, -1.0: MINUS_ONE}.get(credit)
    if label.casefold() in (*RIGHT, *WRONG):
        return CORRECT if label.casefold() in RIGHT else ERROR
    words = re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label).casefold())
    phrase = re.sub(r" (with )?(no|without)( a| any)? (hints?|help)$", "", " ".join(words))
    if phrase in (*RIGHT, *WRONG):
        return CORRECT if phrase in RIGHT else ERROR
    if {*RIGHT, *WRONG, "not", "without"} & set(words):
        return None  # such as "correct after a hint"
    if any(word.startswith(("hint", "help")) for word in words):
        return HINT
    return NO_OUTCOME if free_text else None
