"""`ktlib describe`, `fetch` and `simulate`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import ktlib
from ktlib.cli import options
from ktlib.cli.terminal import say, working

KINDS = (
    "two-states",
    "three-states",
    "failure-sequences",
    "skill-builder",
    "middle-school",
    "algebra",
    "geometry",
)


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.reads_logs
def describe(data: tuple[str, ...], as_json: bool, reading: dict[str, Any]) -> None:
    """Say what a log holds, and what was dropped, merged or moved."""
    from ktlib.logs.file_or_dataset import open_log

    with working("Reading"):
        log = open_log(data, reading)
    counts = ktlib.describe(log)
    if as_json:
        about = {"name": log.name, "format": log.origin, "columns": list(log.frame)}
        say(json.dumps(about | counts | {"notes": log.notes}, indent=2))
        return
    say(f"{log.name}: {log.origin}")
    for name, count in counts.items():
        say(f"{count:>12,.{0 if count == int(count) else 1}f}  {name.replace('_', ' ')}")
    say("\nNotes:" if log.notes else "\nNothing was dropped, merged or moved.")
    for note, count in log.notes.items():
        say(f"{count:>12,}  {note}")


@click.command()
@click.argument("name", required=False)
def fetch(name: str | None) -> None:
    """Download a public data set, or list them all with their terms.

    KTLIB_DATA names the folder that they are kept in. The default is in your cache folder.
    """
    registry = ktlib.datasets.registry()
    if name is None:
        for dataset in registry.values():
            say(f"{dataset.notice()}\n  {'Downloaded.' if dataset.present else dataset.instead or 'Not downloaded.'}\n")
        return
    if name in registry and registry[name].present:  # a download shows the notice itself
        say(registry[name].notice(), aside=True)
    say(f"{name} is in {ktlib.datasets.fetch(name)}")


@click.command()
@click.argument("kind", type=click.Choice(KINDS), default="two-states")
@options.output("A .csv or .parquet file.", required=True)
@click.option("--students", type=click.IntRange(min=5), help="About how many. The default is the paper's number.")
@options.seed
def simulate(kind: str, output: Path, students: int | None, seed: int) -> None:
    """Write a simulated log.

    The first three kinds are the first paper's generators. The others stand in for the papers' real logs.
    """
    from ktlib.export import check_suffix, write_table
    from ktlib.simulate import stand_ins

    check_suffix(output)
    options.check_output(output, [], r"^\W*student\W.*\Wsource\W.*\(simulated\)")
    name = kind.replace("-", " ")
    with working("Simulating"):
        if generator := ktlib.simulate.GENERATORS.get(name):
            log = replace(generator, students=students or generator.students).draw(seed)
        else:
            log = stand_ins.stand_in(name, seed, students)
        write_table(log.frame.drop(columns=["source_row", "help"], errors="ignore"), output)
    say(f"Wrote {len(log):,} simulated answers by {len(log.students):,} students to {output}")
