"""The chapters, and their built pages."""

from ktlib.book.chapters import chapters

CHAPTERS = {chapter.name: chapter for chapter in chapters()}
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 390, "height": 700}


def visit(page, book, name):
    page.goto((book / "html" / "chapters" / name).with_suffix(".html").as_uri())
    page.evaluate("window.MathJax?.startup?.promise")
