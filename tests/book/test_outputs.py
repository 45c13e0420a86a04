"""What a finished build holds."""

import itertools
import json
import re
from importlib import import_module

import nbformat
import pandas as pd

from ktlib.book.judging import claims_of
from ktlib.book.settings import Settings
from ktlib.papers import PAPERS

CLAIMS = [claim for paper in PAPERS for claim in claims_of(paper)]


def test_the_tables_and_the_record(book):
    claims, a_prime = (pd.read_csv(book / "results" / f"{name}.csv") for name in ("claims", "a_prime"))
    assert set(claims["id"]) == {claim.id for claim in CLAIMS}
    assert claims[claims["log"].notna()]["evidence"].str.startswith("simulated").all()
    assert not a_prime.duplicated(["log", "reading", "model", "split"]).any() and a_prime["log"].nunique() == 3
    assert set(json.loads((book / "run.json").read_text())["parameters"]) == set(Settings.model_fields)


def test_every_claim_has_one_card_and_the_verdicts_page_links_to_it(book):
    folder = book / "html" / "chapters"
    pages = {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in folder.rglob("*.html")}
    for claim in CLAIMS:
        (page,) = (name for name, text in pages.items() if f'id="claim-{claim.id}"' in text)
        assert f'href="{page}#claim-{claim.id}"' in pages["verdicts.html"]


def test_every_reading_is_explained(book):
    explained = {name for paper in PAPERS for name in import_module(f"ktlib.papers.{paper}.claims").READINGS}
    assert set(pd.read_csv(book / "results" / "claims.csv")["reading"]) <= {"as printed", *explained}


def test_notebooks_hold_no_myst_and_their_links_captions_and_pictures_are_in_place(book):
    figures = 0
    for path in (book / "notebooks").rglob("*.ipynb"):
        cells = nbformat.read(path, 4).cells
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        assert not re.search(r"\{\w+(:\w+)?\}`|:::|```\{|\[\]\(|^: |^\(\S+\)=", text, re.MULTILINE), path
        for link in re.findall(r"\]\((?!https:)([\w./-]+)\)", text):
            assert (path.parent / link).is_file(), (path, link)
        for cell, following in itertools.pairwise(cells):
            if any("image/png" in output.get("data", ()) for output in cell.get("outputs", ())):
                figures += 1
                assert following.id.endswith("caption") or "solution" in cell.metadata.tags, path
        assert all(cell.metadata.jupyter.source_hidden for cell in cells if "solution" in cell.metadata.get("tags", ()))
    assert figures > 20
    assert "Galyardt and Goldin (2015)" in (book / "notebooks/recency/1-introduction.ipynb").read_text(encoding="utf-8")
