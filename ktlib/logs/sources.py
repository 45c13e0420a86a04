"""Opening what users bring: DataFrames, Parquet, spreadsheets, text, and any of those files packed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import python_calamine

from ktlib.errors import LogError, listing
from ktlib.limits import check_limit, check_memory
from ktlib.logs import three_line
from ktlib.logs.delimited import Text, read_text
from ktlib.logs.formats import Request
from ktlib.logs.log import as_label
from ktlib.logs.table import Table

OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError),
    *(python_calamine.CalamineError, pa.ArrowException, UnicodeError),
)


def open_table(source: Path | pd.DataFrame, name: str, request: Request) -> Table:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, name, request)
    if not source.is_file():
        raise LogError(f"{source}: {'this is a folder, not a file' if source.is_dir() else 'no such file'}.")
    try:
        suffix, data = _unpack(source, name)
        if suffix in (".parquet", ".pq"):
            return _from_parquet(data, name, request)
        return read_text(_sheet(data, name, request) if suffix in SPREADSHEETS else Text.of(name, data), request)
    except DAMAGE as error:
        raise LogError(f"{name}: cannot be opened ({str(error)[:200]!r}). Save or download it again.") from None


def _check_size(size: int, name: str) -> None:
    check_limit("unpacked bytes", size, name)
    check_memory(2 * size, f"Reading {name}", "Export fewer columns or students, or save it as Parquet.")


def _unpack(path: Path, name: str) -> tuple[str, bytes]:
    """The suffix and bytes of a file, or of the one file packed in it."""
    suffix = path.suffix.lower()
    if suffix in OPENERS:
        with OPENERS[suffix](path) as stream:  # type: ignore[operator]
            return Path(path.stem).suffix.lower(), _read_stream(stream, name)
    if suffix != ".zip":
        _check_size(path.stat().st_size, name)
        return suffix, path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
        files = [file for file in files if not Path(file.filename).name.lower().startswith((".", "readme"))]
        if len(files) != 1:
            found = listing(file.filename for file in files) or "nothing"
            raise LogError(f"{name}: a zip file must hold one log, and this holds {found}. Unzip it first.")
        _check_size(files[0].file_size, name)
        return Path(files[0].filename).suffix.lower(), archive.read(files[0])


def _read_stream(stream: IO[bytes], name: str) -> bytes:
    unpacked = io.BytesIO()
    while unpacked.write(stream.read(2**24)):
        _check_size(unpacked.tell(), name)
    return unpacked.getvalue()


def _sheet(data: bytes, name: str, request: Request) -> Text:
    """The sheet that holds a log, as CSV with a line for each of its rows."""
    if zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), name)
    sheets = {}
    cells = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine")
    for title, sheet in cells.items():
        written = sheet.map(as_label).to_csv(header=False, index=False)
        if written.strip(',"\r\n'):
            sheets[title] = Text(name, written.encode())
    logs = [
        title
        for title, text in sheets.items()
        if three_line.recognises(text.lines()) or request.fit(text.header(request)[2]) == 3
    ]
    if len(logs) > 1:
        raise LogError(f"{name}: the sheets {listing(logs)} each hold a log. Save each as a file of its own.")
    return sheets[logs[0]] if logs else next(iter(sheets.values()), Text(name, b""))


def _from_parquet(data: bytes, name: str, request: Request) -> Table:
    import pyarrow.parquet  # slow to import, and rarely needed

    file = pyarrow.parquet.ParquetFile(pa.py_buffer(data))
    header = file.schema_arrow.names
    check_limit("rows", file.metadata.num_rows, name)
    check_limit("columns", len(header), name)
    check_memory(150 * file.metadata.num_rows, f"Reading {name}", "Save fewer students.")
    layout = request.layout(header, name)
    table = file.read([header[position] for position in layout.positions])
    cells = {}
    for position in layout.positions:
        repeats = header[:position].count(header[position])
        cells[position] = _as_text(table.column(table.schema.get_all_field_indices(header[position])[repeats]))
    return Table(name, layout, cells, lambda row: f"row {row + 1}")


def _from_frame(frame: pd.DataFrame, name: str, request: Request) -> Table:
    check_limit("columns", frame.shape[1], name)
    layout = request.layout([str(column) for column in frame.columns], name)
    cells = {}
    for position in layout.positions:
        column = frame.iloc[:, position]
        if column.dtype == object:
            column = column.map(_cell, na_action="ignore").astype("str")
        array = pa.array(column)
        cells[position] = _as_text(array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array]))
    return Table(name, layout, cells, lambda row: f"the row at position {row}")


def _cell(value: object) -> str:
    return "~~".join(map(as_label, value)) if pd.api.types.is_list_like(value) else as_label(value)  # type: ignore[call-overload]


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A typed column as a file would spell it, so that one parser serves every source."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_duration(column.type):
        column = pa.chunked_array([pa.array(column.to_pandas().dt.total_seconds())])
    elif pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "~~")
    elif pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        if pc.all(pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))).as_py():
            column = column.cast(pa.int64(), safe=False)
    return column.cast(pa.string()).fill_null("")
