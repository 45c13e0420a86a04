"""The build: tables, then chapters, then pages. Nothing reaches the output folder until all have succeeded."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ktlib.book import cache, publishing, rendering
from ktlib.book.analyses import MAKER
from ktlib.book.run import Run, run_json
from ktlib.book.settings import PARTS, Settings
from ktlib.errors import LogError
from ktlib.export import write_table
from ktlib.logs import named
from ktlib.parallel import report
from ktlib.paths import BOOK, PathLike, expanded


def build(
    folder: PathLike = "book",
    parameters: Mapping[str, Any] | None = None,
    *,
    results_only: bool = False,
    pdf: bool = False,
    source: Path = BOOK,
) -> None:
    """Build the book in a folder.

    Args:
        folder: Where to put it. Only an earlier build's unchanged files are replaced.
        parameters: Any of those on the manual's page "Parameters", such as `data` and `seed`.
        results_only: Write the tables and run.json, but no pages. If the folder holds a book of other results, stop.
        pdf: Also print the book as one PDF.
        source: The folder that holds `chapters`, `_config.yml` and `_toc.yml`.

    Example:
        >>> build("quick", {"data": "log.csv", "seed": 1}, results_only=True)  # doctest: +SKIP
    """
    settings, folder = Settings.checked(parameters or {}), expanded(folder)
    if not results_only and set(settings.parts) != set(PARTS):
        raise LogError("A book needs all its parts. To compute only some, add --results-only.")
    if pdf and results_only:
        raise LogError("Choose --pdf or --results-only.")
    browser = rendering.find_browser() if pdf else None
    inputs = [path for data in settings.data for path in named.files(data)]
    chapters = [] if results_only else [path for path in sorted((source / "chapters").rglob("*.md")) if _runs(path)]
    notebooks = {path: path.relative_to(source / "chapters").with_suffix(".ipynb").as_posix() for path in chapters}
    planned = ["run.json", *(f"results/{name}.csv" for name in (*MAKER, "claims", "not_run"))]
    planned += [
        *(f"notebooks/{name}" for name in notebooks.values()),
        *["html/index.html"] * bool(chapters),
        *["book.pdf"] * pdf,
    ]

    run = Run(settings)
    with tempfile.TemporaryDirectory(prefix="ktlib-", ignore_cleanup_errors=True) as scratch:
        finished, stage = Path(scratch) / "finished", Path(scratch) / "stage"
        finished.mkdir()
        (finished / "run.json").write_text(run_json(run.record()), encoding="utf-8")
        publishing.check(finished, folder, planned, inputs)
        for name, table in run.tables().items():
            write_table(table, finished / "results" / f"{name}.csv")
        if not results_only:
            _stage(source, stage, finished, notebooks, run, settings)
            report("Rendering", 0, 1 + pdf)
            shutil.copytree(rendering.render(stage), finished / "html", ignore=shutil.ignore_patterns(".buildinfo*"))
            report("Rendering", 1, 1 + pdf)
            if browser:
                rendering.print_pdf(stage, browser, finished / "book.pdf")
                report("Rendering", 2, 2)
        publishing.publish(finished, folder, inputs)
    cache.trim()


def _runs(chapter: Path) -> bool:
    """Whether a page is a notebook, and not plain Markdown."""
    return "\njupytext:" in chapter.read_text(encoding="utf-8")[:100] and ".ipynb_checkpoints" not in chapter.parts


def _stage(source: Path, stage: Path, finished: Path, notebooks: dict[Path, str], run: Run, settings: Settings) -> None:
    """Lay out the book's sources with executed notebooks in place of the chapters."""
    import nbformat  # with papermill, slow to import, and not needed for results alone

    from ktlib.book.executing import execute_chapters

    parameters = settings.changed()
    if settings.data:  # each chapter runs in a scratch folder of its own
        parameters["data"] = [data if named.is_dataset(data) else str(named.files(data)[0]) for data in settings.data]
    executed = execute_chapters(list(notebooks), run, parameters)
    copies = {stage / path.relative_to(source): path for path in (source / "chapters").rglob("*") if path.is_file()}
    for target, path in (copies | {stage / name: source / name for name in ("_config.yml", "_toc.yml")}).items():
        target.parent.mkdir(parents=True, exist_ok=True)
        if path not in notebooks and path.suffix != ".ipynb":
            shutil.copyfile(path, target)
    for path, notebook in executed.items():
        for target in (stage / "chapters" / notebooks[path], finished / "notebooks" / notebooks[path]):
            target.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(notebook, target)
