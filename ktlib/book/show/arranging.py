"""What the tables of all parts share."""

import pandas as pd


def in_words(name: str) -> str:
    return name.replace("_", " ")


def by_log(rows: pd.DataFrame, column: str, value: str, split: str | None = None) -> pd.DataFrame:
    rows = rows if split is None else rows[rows["split"] == split]
    return rows.pivot_table(value, "log", column, sort=False, dropna=False)
