"""The recorded results. `python -m ktlib.book.record [CHAPTER ...]` makes all or some again, in a checkout.

Each chapter's front matter names the real logs to record it on. One that takes no log is recorded under its part.
"""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from ktlib.book.building import run_json
from ktlib.book.chapters import Chapter, chapters
from ktlib.book.executing import execute
from ktlib.book.run import NOT_RUN, read_table, recorded
from ktlib.book.settings import Settings
from ktlib.export import write_table
from ktlib.logs.datasets import registry
from ktlib.papers import PAPERS
from ktlib.paths import DATA


def records() -> dict[str, list[Chapter]]:
    """The chapters of each record, by its name."""
    found: dict[str, list[Chapter]] = {}
    for chapter in chapters():
        for name in chapter.recorded if "data" in chapter.parameters else filter(None, [chapter.part]):
            found.setdefault(name, []).append(chapter.without("solution", "remove-input"))
    return found


def settings_of(name: str) -> Settings:
    return Settings.checked({"data": name} if name in registry() else {})


def tables(name: str, some: list[Chapter]) -> dict[str, pd.DataFrame]:
    """What these chapters make for a record."""
    with tempfile.TemporaryDirectory() as folder:
        execute(some, settings_of(name), Path(folder))
        found = {path.stem: read_table(path) for path in sorted(Path(folder).glob("*.csv"))}
    return {key: table for key, table in found.items() if key != NOT_RUN and len(table)}


def record(*prefixes: str) -> None:
    """Keep the aggregate tables of the chapters whose names start so, to ten digits, or else of all.

    Verdicts are not kept: each build judges the tables afresh.
    """
    for name, every in records().items():
        if some := [chapter for chapter in every if chapter.name.startswith(prefixes or "")]:
            print(f"Recording {name}", flush=True)
            found, folder = tables(name, some), DATA / "recorded" / name
            if not prefixes:
                shutil.rmtree(folder, ignore_errors=True)
            for key, table in found.items():
                rounded = table.select_dtypes(float).map(lambda value: float(f"{value:.10g}"))
                write_table(table.assign(**rounded), folder / f"{key}.csv")
            (folder / "run.json").write_text(run_json(settings_of(name)), encoding="utf-8")


def draw_headlines() -> None:
    """Each paper's picture in the README."""
    for paper in PAPERS:
        figures = importlib.import_module(f"ktlib.papers.{paper}.figures")
        figure = figures.headline(recorded(figures.HEADLINE_TABLE))
        figure.savefig(DATA / "recorded" / f"{paper}.png", dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    record(*sys.argv[1:])
    draw_headlines()
