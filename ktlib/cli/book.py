"""`ktlib build`."""

from pathlib import Path
from typing import Any

import click

import ktlib
from ktlib.cli import options
from ktlib.cli.terminal import say, working


@click.command()
@click.argument("data", nargs=-1)
@options.output("The book's folder.", "DIR", default="book", show_default=True)
@click.option(
    "-p",
    "--parameter",
    type=(str, str),
    multiple=True,
    metavar="NAME VALUE",
    help="Set a parameter, as in -p seed 1.",
)
@click.option(
    "-f",
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Parameters in YAML. -p wins over it.",
)
@click.option("--results-only", is_flag=True, help="Write the tables and run.json, but no pages.")
@click.option("--pdf", is_flag=True, help="Also print the book as one PDF. Needs Chromium, Chrome or Edge.")
@options.scheduler
@options.reads_logs
def build(
    data: tuple[str, ...], output: Path, parameter: tuple[tuple[str, str], ...], file: Path | None,
    results_only: bool, pdf: bool, scheduler: str | None, merge: bool, reading: dict[str, Any],
) -> None:  # fmt: skip
    """Build the book, on your logs or on simulated ones.

    The first paper runs on the first log, and the second paper on each. The manual's page "Parameters" lists
    what -p can set: seed, decays, ghosts, folds, cutoffs, replicates, solutions and more.
    """
    from ktlib.book.settings import Settings, read_parameters

    parameters = (read_parameters(file) if file else {}) | dict(parameter) | reading
    parameters |= ({"data": list(data)} if data else {}) | ({"merge": True} if merge else {})
    Settings.checked(parameters)  # at once, before the slow imports
    with working("Building the book", scheduler):
        ktlib.book.build(output, parameters, results_only=results_only, pdf=pdf)
    say(f"The tables are in {output / 'results'}" if results_only else f"Open {output / 'html' / 'index.html'}")
