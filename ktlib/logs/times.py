"""A column of times, read as numbers or dates and never compared as text."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ktlib.logs.table import Table, plain_numbers

_CUT_BY_A_SPREADSHEET = r"^\d{1,2}:\d\d[.,]\d$"  # mm:ss.0
_CLOCK = r"(?i)^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?$"
_NUMBER = r"^-?\d{1,3}([ ,.\x{a0}\x{202f}]?\d{3})*([.,]\d+)?$"
_DAY_AND_MONTH = r"^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d\d)\b,?(.*)$"


def read_times(table: Table, rows: np.ndarray, day_first: bool | None) -> list[pd.Series]:
    """The readings of the time column: none if it is useless, two if day and month could be swapped."""
    position = table.layout.roles["time"]
    text = table.text(position, rows)
    if "date" in table.layout.roles and _all_match(text, _CLOCK):
        position = table.layout.roles["date"]
        text = pc.binary_join_element_wise(table.text(position, rows), text, " ")
    if (numbers := plain_numbers(text)) is not None:
        return [numbers]
    try:
        pc.cast(text[:50], pa.timestamp("us"))
        return [pc.cast(text, pa.timestamp("us")).to_pandas()]
    except pa.ArrowInvalid:
        pass
    if _all_match(text, _NUMBER):
        return [table.numbers(position, rows, whole=True)]
    if pc.any(pc.match_substring_regex(text, _CUT_BY_A_SPREADSHEET)).as_py():
        return []

    codes, distinct = pd.Series(text, dtype="str").factorize()
    spelt = pd.Series(distinct).str.replace(r"(:\d\d),(\d+)", r"\1.\2", regex=True)
    if _all_match(text, _CLOCK):
        spelt = "1970-01-01 " + spelt
    readings = [_parse(candidate) for candidate in _year_first(spelt, day_first)]
    sound = [times for times in readings if times.notna().all()]
    if not sound:
        bad = min((times.isna().to_numpy() for times in readings), key=np.sum)
        advice = "Write every time in one way, such as 2024-03-31 14:05:00, or leave it blank."
        table.fail(position, np.append(bad, False)[codes], advice)
    if len(sound) == 2 and sound[0].equals(sound[1]):
        sound.pop()
    return [times.reindex(codes).reset_index(drop=True) for times in sound]


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in (text[:50], text))


def _year_first(spelt: pd.Series, day_first: bool | None) -> list[pd.Series]:
    """Dates such as 3/4/24 rewritten with the year first, once for each order that is still possible."""
    parts = spelt.str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        return [spelt]
    one, mark, other, year, clock = (parts[column] for column in parts)
    if day_first is None and (mark == ".").all():
        day_first = True  # no country writes month.day.year
    century = np.where(year.str.len() == 4, "", np.where(year < "69", "20", "19"))
    one, other = one.str.zfill(2), other.str.zfill(2)
    orders = {False: (one, other), True: (other, one)}
    return [
        (century + year + "-" + month + "-" + day + clock).where(month <= "12", "?").combine_first(spelt)
        for first, (month, day) in orders.items()
        if day_first in (None, first)
    ]


def _parse(spelt: pd.Series) -> pd.Series:
    """Times in UTC, or NaT. A date needs digits, which keeps out words such as "today"."""
    times = pd.to_datetime(spelt, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = spelt[times.isna() & spelt.str.contains(r"\d\D+\d")]
    with warnings.catch_warnings(action="ignore"):  # about names of time zones, which are left out
        times[rest.index] = pd.to_datetime(rest, format="mixed", errors="coerce", utc=True).dt.as_unit("us")
    return times.where(spelt.str.contains(r"\d")).dt.tz_localize(None)
