"""A Sphinx extension for finding things: the search index, and links to the papers' figures and tables.

Sphinx's own index drops numbers and single letters, so it cannot find "Figure 8" or A′, and its snippets are fetched,
which browsers refuse for pages on disk. Ours holds the text itself, for `_static/searchtools.js` to read.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx.application import Sphinx

NUMBERED = re.compile(r"((?:Figure|Table) \d+)\.?")  # in bold, where a chapter redraws it
LIST_OF_FIGURES, GLOSSARY = "chapters/figures", "chapters/manual/glossary"
BLOCKS = "p, li, dt, dd, th, td, pre, div, summary"


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", anchor_figures)
    app.connect("doctree-resolved", anchor_terms)
    app.connect("build-finished", write_index)
    return {"parallel_read_safe": True}


def anchor_figures(app: Sphinx, page: nodes.document, name: str) -> None:
    """Give each numbered figure and table an anchor, such as `figure-8`, and point the list's links at those."""
    places: dict[str, nodes.Element] = {}
    for bold in page.findall(nodes.strong):
        if anchor := _anchor(bold):
            places.setdefault(anchor, bold.parent.parent if isinstance(bold.parent, nodes.caption) else bold.parent)
    for anchor, place in places.items():
        if anchor not in place.parent["ids"]:  # as a section of that title has
            place["ids"].insert(0, anchor)
    if name == LIST_OF_FIGURES:
        for link in page.findall(nodes.reference):
            if anchor := _anchor(link):
                link["refuri"] += f"#{anchor}"


def anchor_terms(app: Sphinx, page: nodes.document, name: str) -> None:
    """Give each word of the glossary an anchor, so that a search leads to its own entry."""
    if name == GLOSSARY:
        for term in page.findall(nodes.term):
            term["ids"].append(nodes.make_id(f"term {term.astext()}"))


def _anchor(node: nodes.Element) -> str:
    found = NUMBERED.fullmatch(node.astext())
    return nodes.make_id(found[1]) if found else ""


def write_index(app: Sphinx, failure: Exception | None) -> None:
    if failure or app.builder.name != "html":
        return
    folder = Path(app.outdir)
    index = [passage for name in sorted(app.env.found_docs) for passage in passages(folder, f"{name}.html")]
    (folder / "searchindex.js").write_text(f"Search.index = {json.dumps(index)};", encoding="utf-8")


def passages(folder: Path, page: str) -> Iterator[dict[str, str]]:
    """Each section, figure, claim and definition of a built page, without those that are inside it."""
    article = BeautifulSoup((folder / page).read_bytes(), "html.parser").select("article.bd-article")[0]
    for unread in article.select(".headerlink, script, style, svg, .toctree-wrapper, .hide > summary"):
        unread.extract()
    for block in article.select(BLOCKS):
        block.append(" ")
    title = _text(article.select("h1")[:1])
    for part in reversed(article.select("section[id], figure[id], .kt-claim, dt[id]")):
        if part.name == "dt":
            heading = str(part["id"]) if "sig" in part.get_attribute_list("class") else _text([part])
            body = [part, *part.find_next_siblings("dd", limit=1)]
        else:
            heading, body = _text([line.extract() for line in part.select("h1, h2, h3, h4")]), [part]
        yield {
            "link": f"{page}#{part['id']}",
            "page": title,
            "heading": heading,
            "terms": _text(part.select("dt, strong")),
            "text": _text([tag.extract() for tag in body]),
        }


def _text(tags: list[Tag]) -> str:
    return " ".join(word for tag in tags for word in tag.get_text().split())
