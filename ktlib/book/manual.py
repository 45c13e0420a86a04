"""The manual's tables, made from the declarations that they describe."""

import json
import shutil
from pathlib import Path

import pandas as pd

from ktlib.book.display import Shown, table
from ktlib.book.settings import Settings
from ktlib.limits import LIMITS
from ktlib.logs import datasets, formats
from ktlib.paths import DATA


def example() -> str:
    """Copy the example, a small simulated DataShop export, into the current folder if it is not there."""
    if not Path("example.txt").exists():
        shutil.copyfile(DATA / "example.txt", "example.txt")
    return "example.txt"


def parameters() -> Shown:
    rows, defaults = {}, Settings.checked({}).values()
    schemas = Settings.model_json_schema()["properties"]
    for name, field in Settings.model_fields.items():
        schema = schemas[name].get("items", schemas[name])
        low, high = (schema.get(end, schema.get(f"exclusive{end.title()}")) for end in ("minimum", "maximum"))
        limits = "" if low is None or high > 10**9 else f" From {low:,g} to {high:,}."
        rows[name] = {"meaning": f"{field.description}{limits}", "default": json.dumps(defaults[name])}
    return table(pd.DataFrame.from_dict(rows, orient="index").rename_axis("name"))


def synonyms() -> Shown:
    rows = {role: ", ".join(formats.PLAIN.roles[role]) for role in formats.ROLES}
    return table(pd.Series(rows, name="headers, best first").rename_axis("role").to_frame())


def data_sets() -> Shown:
    rows = {name: {"what it is": one.about, "credit": one.citation} for name, one in datasets.registry().items()}
    return table(pd.DataFrame.from_dict(rows, orient="index").rename_axis("name"))


def limits() -> Shown:
    return table(pd.Series(LIMITS, name="at most").to_frame())


def models() -> Shown:
    from ktlib.models.catalogue import CATALOGUE  # slow to import

    rows = {key: {"in tables": name, "in Python": repr(model)} for key, (name, model) in CATALOGUE.items()}
    return table(pd.DataFrame.from_dict(rows, orient="index").rename_axis("--model"))


def speeds(name: str) -> Shown:
    """A table of `data/benchmarks`, as the benchmark command wrote it."""
    return table(pd.read_csv(DATA / "benchmarks" / f"{name}.csv", dtype="str", keep_default_na=False))
