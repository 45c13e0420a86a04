"""What a finished build holds."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jupytext
import pandas as pd
import pytest

from ktlib.book.settings import Settings, read_parameters
from ktlib.paths import BOOK
from ktlib.studies.claims import CLAIMS
from tests.book.logs import EDGES, EXPORTS, SMALL

CHAPTERS = {path: jupytext.read(path, fmt="md:myst") for path in sorted((BOOK / "chapters").rglob("*.md"))}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_tables_and_the_record(book):
    claims, a_prime = (pd.read_csv(book / "results" / f"{name}.csv") for name in ("claims", "a_prime"))
    assert set(claims["id"]) == {claim.id for claim in CLAIMS}
    assert claims[claims["log"].notna()]["evidence"].str.startswith("simulated").all()
    assert not a_prime.duplicated(["log", "model", "split"]).any() and a_prime["log"].nunique() == 3
    assert set(json.loads((book / "run.json").read_text())["parameters"]) == set(Settings.model_fields)


def test_every_claim_is_in_its_chapter_and_on_the_verdicts_page(book):
    pages = {
        path.stem: path.read_text(encoding="utf-8").replace("&#x27;", "'")
        for path in (book / "html" / "chapters").rglob("*.html")
    }
    for claim in CLAIMS:
        found = [name for name, text in pages.items() if f"<strong>{claim.claim}</strong>" in text]
        assert "verdicts" in found and len(found) == 2, claim.id


def test_a_book_holds_no_student_id_and_no_local_path(odd_book):
    private = [
        "pupil-id-",
        odd_book.parent.name,
        json.dumps(odd_book.parent.name)[1:-1],
        sys.prefix,
        str(BOOK),
        f"{tempfile.gettempdir()}/",
    ]
    for path, content in files(odd_book).items():
        assert not [text for text in private if text.encode() in content], path
    first = json.loads((odd_book / "run.json").read_text())["inputs"][0]["files"][0]
    assert first["sha256"] == hashlib.sha256((odd_book.parent / first["file"]).read_bytes()).hexdigest()
    assert "'=1+1" in pd.read_csv(odd_book / "results" / "skill_report.csv")["skill"].tolist()


def test_the_students_edition_has_no_solutions(book, odd_book):
    solutions = [
        cell.source
        for notebook in CHAPTERS.values()
        for cell in notebook.cells
        if "solution" in cell.metadata.get("tags", ())
    ]
    remarks = [match[0].encode() for source in solutions if (match := re.search(r"(?<=# )[a-zA-Z ,]{25,}", source))]
    teachers, students = (
        b"".join(content for path, content in files(folder).items() if path.suffix in (".html", ".ipynb", ".md"))
        for folder in (book, odd_book)
    )
    assert len(remarks) > 10 and all(remark in teachers for remark in remarks)
    assert not [remark for remark in remarks if remark in students] and b"Exercises" in students


def test_each_method_chapter_has_goals_and_two_to_four_solved_exercises():
    for path in CHAPTERS:
        text = path.read_text(encoding="utf-8")
        exercises = len(re.findall(r"^\*\*\d\.\*\*", text, re.MULTILINE))
        assert exercises == text.count("[solution, hide-cell]") and (2 <= exercises <= 4) == (
            "After this chapter" in text
        ), path


def test_a_log_that_cannot_support_an_analysis_gets_a_sentence(odd_book):
    text = (odd_book / "html" / "chapters" / "guess_slip" / "6-results.html").read_text(encoding="utf-8")
    for words in (
        "one student.csv: This analysis needs at least 15 students",
        "all right.csv: Every answer is right",
        "one answer each.csv: No student answers twice",
    ):
        assert f"Left out for {words}" in text


def test_a_downloaded_notebook_runs_beside_its_log(odd_book, tmp_path):
    for log in odd_book.parent.glob("*.csv"):
        shutil.copy(log, tmp_path)
    notebook = odd_book / "html" / "_sources" / "chapters" / "report.ipynb"
    subprocess.run(
        [sys.executable, "-m", "papermill", notebook, "again.ipynb"], cwd=tmp_path, check=True, capture_output=True
    )
    assert "one student.csv" in (tmp_path / "again.ipynb").read_text(encoding="utf-8")


def run_the_pages_that_use_the_log(parameters):
    """A build's cells without its kernels and rendering, which take most of its time."""
    for notebook in CHAPTERS.values():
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


def test_plain_jupyter_book_builds_with_warnings_as_errors(tmp_path):
    shutil.copytree(BOOK / "chapters", tmp_path / "chapters")
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(BOOK / name, tmp_path)
    for path in (tmp_path / "chapters").rglob("*.md"):
        settings = "".join(f"{name} = {value!r}\n" for name, value in read_parameters(SMALL).items())
        path.write_text(
            path.read_text(encoding="utf-8").replace("# Set any of", settings + "# Set any of"), encoding="utf-8"
        )
    done = subprocess.run(
        [Path(sys.executable).with_name("jupyter-book"), "build", ".", "-W"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert "Main findings" in (tmp_path / "_build" / "html" / "chapters" / "index.html").read_text(encoding="utf-8")
