"""The built pages, in Chromium with the network blocked."""

import re
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

import ktlib as kt
from ktlib.papers.guess_slip.worked import knowledge
from tests.book.pages import DESKTOP, PHONE, visit

PROSE = """() => {
    const copy = document.querySelector('article').cloneNode(true);
    copy.querySelectorAll('pre, code, mjx-container, .cell_output .text_html, h1').forEach(node => node.remove());
    return copy.textContent;
}"""


def test_every_page_is_whole_at_both_widths(page, book):
    pages = sorted((book / "html" / "chapters").rglob("*.html"))
    assert len(pages) > 30
    for path in pages:
        visit(page, book, path)
        for link in set(page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")):
            if (url := urlparse(link)).scheme == "file":
                target = Path(url2pathname(url.path))
                assert target.is_file(), link
                assert not url.fragment or f'id="{unquote(url.fragment)}"' in target.read_text(encoding="utf-8"), link
        assert page.eval_on_selector_all(
            "article img", "all => all.every(img => img.naturalWidth > 0 && img.alt.includes(' '))"
        ), path
        assert page.locator("article .math").count() == page.locator("article mjx-container").count(), path
        assert not page.locator("mjx-merror, .output.stderr, .output.traceback").count(), path
        assert not re.search(r"\$|\\[a-z(\[]|\{glue|\{cite|\*\*", page.evaluate(PROSE)), path
        assert not re.search(
            r"Traceback|Warning:|\bnan\b", " ".join(page.locator(".cell_output").all_text_contents())
        ), path
        for size in (PHONE, DESKTOP):
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], path
        assert page.eval_on_selector_all(
            "article :is(.kt-shown, pre)", "all => all.every(box => box.scrollWidth <= box.clientWidth + 1)"
        ), f"{path} cuts off a table or a command at desktop width"


def test_search_finds_a_chapter(page, book):
    visit(page, book, "index")
    page.locator(".bd-sidebar-primary .search-button__button").click()
    page.keyboard.type("ghost attempts")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results")).to_contain_text("Six models")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_sidebar_opens_and_closes(page, book, size):
    page.set_viewport_size(size)
    visit(page, book, "index")
    link = page.locator(".bd-sidebar-primary a", has_text="Verdicts")
    for shown in (size is DESKTOP, size is PHONE):
        expect(link).to_be_in_viewport() if shown else expect(link).not_to_be_in_viewport()
        if shown == (size is DESKTOP):
            page.locator(".primary-toggle:visible").first.click()


@pytest.mark.parametrize(
    ("name", "slider", "value", "curve"),
    [
        ("recency/3-models", 0, "0.75", lambda answers: kt.along(answers, 0.75)["R"]),
        (
            "guess_slip/2-bkt",
            1,
            "0.15",
            lambda answers: [0.2 + 0.65 * k for k in knowledge(answers, 0.3, 0.1, 0.2, 0.15)],
        ),
    ],
    ids=["decay", "slip"],
)
def test_a_slider_moves_by_keyboard_to_ktlibs_curve(page, book, name, slider, value, curve):
    visit(page, book, name)
    page.locator(".kt-slider input").nth(slider).press("ArrowRight")
    expect(page.locator(".kt-slider output").nth(slider)).to_have_text(value)
    heights = [
        -float(point.split(",")[1])
        for point in page.locator(".kt-slider polyline").last.get_attribute("points").split()
    ]
    expected = list(curve([0, 1, 1, 1, 0, 0, 1, 1, 1]))
    assert [(y - heights[0]) / 95 + expected[0] for y in heights] == pytest.approx(expected, abs=0.002)


def test_a_solution_is_folded_until_it_is_opened(page, book):
    visit(page, book, "recency/2-prior-work")
    expect(page.get_by_text("0.62", exact=True)).to_be_hidden()
    page.get_by_text("Show the solution").first.click()
    expect(page.get_by_text("0.62", exact=True)).to_be_visible()


def test_a_notebook_downloads_from_a_book_on_disk(page, book):
    visit(page, book, "recency/3-models")
    page.get_by_label("Download this page").click()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    assert download.value.suggested_filename == "3-models.ipynb"
    assert download.value.path().read_bytes() == (book / "notebooks/recency/3-models.ipynb").read_bytes()
