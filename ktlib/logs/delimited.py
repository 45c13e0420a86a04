"""Delimited text: finding its header, and splitting it into cells."""

import csv
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4 import UnicodeDammit

from ktlib.errors import LogError
from ktlib.limits import check_limit
from ktlib.logs import three_line
from ktlib.logs.formats import Layout, Request
from ktlib.logs.table import Table

DELIMITERS = "\t,;|"
HEADER_WITHIN = 100  # lines
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Text:
    name: str
    data: bytes  # UTF-8

    @classmethod
    def of(cls, name: str, data: bytes) -> "Text":
        """A byte-order mark decides the encoding, or else the first of these that can read the whole file."""
        text = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "cp1252", "latin-1"])
        if text.unicode_markup is None or text.contains_replacement_characters or "\0" in text.unicode_markup[:4096]:
            raise LogError(f"{name}: this is not a text file. Save it as CSV in UTF-8, xlsx or Parquet.")
        return cls(name, data if text.original_encoding == "utf-8" else text.unicode_markup.encode())

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", newline="")

    def header(self, request: Request) -> tuple[int, str, list[str]]:
        """The number, delimiter and cells of the line that is most like a header."""
        best: tuple[tuple[int, int], int, str, list[str]] = ((-1, 0), 0, ",", [])
        for number, line in enumerate(itertools.islice(self.lines(), HEADER_WITHIN), 1):
            for delimiter in DELIMITERS:
                check_limit("columns", line.count(delimiter), self.name)
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if (score := (request.fit(cells), sum(map(bool, cells)))) > best[0]:
                    best = (score, number, delimiter, cells)
            if best[0][0] == 3:
                break
        if not best[0][1]:
            raise LogError(f"{self.name}: the file is empty.")
        return best[1:]


def read_text(text: Text, request: Request) -> Table:
    if three_line.recognises(text.lines()):
        return three_line.read(text.name, text.lines(), request)
    number, delimiter, header = text.header(request)
    layout = request.layout(header, text.name)
    # DataShop never quotes, and its step names hold stray quotation marks.
    body = _Body(text, number, delimiter, quoted=not (layout.format.datashop and delimiter == "\t"))
    return Table(text.name, layout, body.cells(layout), body.place, decimal_comma=delimiter == ";")


@dataclass(frozen=True)
class _Body:
    """The rows under a header. pyarrow splits them; the slower `csv` module only finds line numbers."""

    text: Text
    header_line: int
    delimiter: str
    quoted: bool

    def cells(self, layout: Layout) -> dict[int, pa.ChunkedArray]:
        first = next(self._records(), None)
        if first is None:
            raise LogError(f"{self.text.name}: there are no rows under the header.")
        # Some programs end the header, or each row, with a spare delimiter.
        named = max(position for position, name in enumerate(layout.header) if name.strip()) + 1
        spare = len(first[1]) >= named and not "".join(first[1][len(layout.header) :]).strip()
        width = len(first[1]) if spare else len(layout.header)
        wanted = [str(position) for position in layout.positions]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(self.text.data),
                pyarrow.csv.ReadOptions(
                    skip_rows=self.header_line,
                    column_names=[str(position) for position in range(width)],
                    block_size=2**22,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=self.quoted and '"',
                    newlines_in_values=self._has_quotes,
                    invalid_row_handler=self._skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
                ),
            )
        except pa.ArrowInvalid as error:
            self._check_rows(width)
            raise LogError(f"{self.text.name}: cannot be read as a table ({str(error)[:200]!r}).") from None
        if self._has_quotes and self.text.data.count(b"\n") > self.header_line + table.num_rows:
            self._check_rows(width)  # a quotation mark that is never closed swallows rows without an error
        return {int(name): table[name] if self.quoted else _unquote(table[name]) for name in wanted}

    def place(self, row: int) -> str:
        return f"line {next(itertools.islice(self._records(), row, None))[0]}"

    @property
    def _has_quotes(self) -> bool:
        return self.quoted and b'"' in self.text.data

    def _skip_if_blank(self, row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(self.delimiter, "").strip() else "skip"

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        lines = itertools.islice(self.text.lines(), self.header_line, None)
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=True)
        line = self.header_line + 1
        try:
            for cells in reader:
                if len(cells) > 1 or "".join(cells).strip():
                    yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error:
            raise LogError(
                f"{self.text.name}, line {line}: a quotation mark is not closed at the end of its cell. "
                "Remove it, or save the file again from a spreadsheet."
            ) from None

    def _check_rows(self, width: int) -> None:
        for line, cells in self._records():
            if len(cells) != width and "".join(cells).strip():
                raise LogError(
                    f"{self.text.name}, line {line}: found {len(cells)} cells where the table has {width} "
                    f"columns: {self.delimiter.join(cells)[:80]!r}. Complete or remove the line, or put "
                    "quotation marks around a cell that holds the delimiter."
                )


def _unquote(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo the quoting that a spreadsheet adds when it saves a DataShop file again."""
    if not pc.any(pc.starts_with(column, '"')).as_py():
        return column
    inner = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(column, '^"([^"]|"")*"$'), inner, column)
