"""What a finished build holds."""

import json
import re

import pandas as pd

from ktlib.book.settings import Settings
from ktlib.studies.claims import CLAIMS
from tests.book.pages import CHAPTERS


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


def test_each_method_chapter_has_goals_and_two_to_four_solved_exercises():
    for path in CHAPTERS:
        text = path.read_text(encoding="utf-8")
        exercises = len(re.findall(r"^\*\*\d\.\*\*", text, re.MULTILINE))
        assert exercises == text.count("[solution, hide-cell]") and (2 <= exercises <= 4) == (
            "After this chapter" in text
        ), path
