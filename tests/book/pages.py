"""The chapters, and their built pages."""

import jupytext

from ktlib.paths import BOOK

CHAPTERS = {path: jupytext.read(path, fmt="md:myst") for path in sorted((BOOK / "chapters").rglob("*.md"))}
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 375, "height": 700}


def visit(page, book, name):
    page.goto((book / "html" / "chapters" / name).with_suffix(".html").as_uri())
    page.evaluate("window.MathJax?.startup?.promise")
