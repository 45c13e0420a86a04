"""Every page that uses a log, on each log at the edges and each real export."""

import re
from pathlib import Path

import pytest

from ktlib.book.settings import read_parameters
from ktlib.studies.claims import CLAIMS
from tests.book.logs import EDGES, EXPORTS, SMALL
from tests.book.pages import CHAPTERS


def run_the_pages_that_use_the_log(parameters):
    """A build's cells without its kernels and rendering, which take most of its time."""
    for notebook in (notebook for path, notebook in CHAPTERS.items() if path.stem not in ("index", "verdicts")):
        names = read_parameters(SMALL) | parameters
        for cell in notebook.cells:
            if (
                cell.cell_type == "code"
                and re.search(r"\brun\b", cell.source)
                and "solution" not in cell.metadata.get("tags", ())
            ):
                *statements, last = cell.source.split("\n") if "import " not in cell.source else (cell.source, "None")
                if last.startswith(")"):
                    statements, last = [], cell.source
                exec("\n".join(statements), names)
                if hasattr(shown := eval(last, names), "_repr_svg_"):
                    assert shown._repr_svg_()
    return names


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*EDGES, *EXPORTS])
def test_any_log_can_come_first(name, tmp_path, request, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name in EDGES:
        EDGES[name]().to_csv(path := Path("log.csv"), index=False)
    else:
        path = request.getfixturevalue("exports") / name
    run = run_the_pages_that_use_the_log({"data": str(path), "kc_model": EXPORTS.get(name)})["run"]
    assert len(run.own("skill_report")) and run.claims(with_recorded=False)["id"].nunique() == len(CLAIMS)
