import os
from pathlib import Path

import pytest

from tests.book.logs import EDGES, SMALL, odd_rows


@pytest.fixture(scope="session")
def book(command, tmp_path_factory):
    """The default book: the one that KTLIB_TEST_BOOK names, or else a small build of it."""
    if given := os.environ.get("KTLIB_TEST_BOOK"):
        return Path(given)
    folder = tmp_path_factory.mktemp("book")
    assert command("build", "-o", folder, "-f", SMALL).stderr == ""
    return folder


@pytest.fixture(scope="session")
def odd_book(command, tmp_path_factory):
    """The students' edition, on a log with awkward names and then on each log at the edges."""
    folder = tmp_path_factory.mktemp("a privé folder")
    logs = {"$odd$ & {names}": odd_rows(), **{name: make() for name, make in EDGES.items()}}
    for name, rows in logs.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    files = [folder / f"{name}.csv" for name in logs]
    assert command("build", *files, "-o", folder / "book", "-f", SMALL, "-p", "solutions", "false").stderr == ""
    return folder / "book"
