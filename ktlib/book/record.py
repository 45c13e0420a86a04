"""The recorded results on real logs. `python -m ktlib.book.record` makes them again, in a checkout."""

import shutil

from ktlib import plots
from ktlib.book.run import Run, recorded, run_json
from ktlib.book.settings import Settings
from ktlib.export import write_table
from ktlib.paths import DATA

RECORDS = {
    "assistments09": ["recency", "beyond"],
    "carnegie09": ["recency", "beyond"],
    "assistments09-items": ["beyond"],
    "algebra05": ["guess_slip", "beyond"],
    "algebra06-sample": ["guess_slip", "beyond"],
    "assistments09-timed": ["guess_slip", "beyond"],
}


def run_of(name: str) -> Run:
    return Run(Settings.checked({"data": name, "parts": RECORDS[name]}))


def record(name: str) -> None:
    """Keep a run's aggregate tables, to ten digits. Verdicts are not kept: each build judges the tables afresh."""
    run, folder = run_of(name), DATA / "recorded" / name
    tables = {key: table for key, table in run.tables().items() if key not in ("claims", "not_run") and len(table)}
    shutil.rmtree(folder, ignore_errors=True)
    for key, table in tables.items():
        rounded = table.select_dtypes(float).map(lambda value: float(f"{value:.10g}"))
        write_table(table.assign(**rounded), folder / f"{key}.csv")
    (folder / "run.json").write_text(run_json(run.record()), encoding="utf-8")


if __name__ == "__main__":
    for name in RECORDS:
        print(f"Recording {name}", flush=True)
        record(name)
    plots.aic(recorded("decay_grid"), 2).savefig(DATA / "recorded" / "figure-2.png", dpi=130)  # for the README
