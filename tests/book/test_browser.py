"""The built pages, in Chromium with the network blocked."""

import re
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

import ktlib as kt
from ktlib.book.chapters import pages
from ktlib.book.judging import MARKS
from ktlib.book.rendering import destinations, print_numbered
from ktlib.papers import PAPERS
from ktlib.papers.guess_slip.worked import knowledge
from ktlib.plots.colours import INK
from tests.book.pages import DESKTOP, PHONE, visit

PROSE = """() => {
    const copy = document.querySelector('article').cloneNode(true);
    copy.querySelectorAll('pre, code, mjx-container, .cell_output .text_html, h1').forEach(node => node.remove());
    const keywords = [...copy.querySelectorAll('.sig-param, .field-list strong')];  // as in **options
    keywords.filter(node => /^[*]{2}[a-z_]+$/.test(node.textContent)).forEach(node => node.remove());
    return copy.textContent;
}"""
EQUATIONS_CAN_BE_READ = """() => [...document.querySelectorAll('article div.math')].every(box => {
    const edges = box.getBoundingClientRect(), maths = () => box.querySelector('mjx-math').getBoundingClientRect();
    box.scrollLeft = 0;
    const starts = maths().left >= edges.left - 1, fits = maths().right <= edges.right + 1;
    box.scrollLeft = box.scrollWidth;
    const told = getComputedStyle(box, '::before').content.includes('Scroll');
    return starts && (fits || (told && maths().right <= edges.right + 1));
})"""
# Of each element's own text and of what lies behind it, found by painting its ancestors' backgrounds in turn.
LUMINANCES = """all => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const paint = colour => { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); };
    const behind = box => box ? (behind(box.parentElement), paint(getComputedStyle(box).backgroundColor))
        : paint('white');
    const linear = value => value < 11 ? value / 3295 : ((value / 255 + 0.055) / 1.055) ** 2.4;
    const luminance = () => [0.2126, 0.7152, 0.0722].reduce(
        (sum, weight, k) => sum + weight * linear(canvas.getImageData(0, 0, 1, 1).data[k]), 0);
    return all.filter(box => [...box.childNodes].some(node => node.nodeValue?.trim())).map(box => {
        behind(box);
        const ground = luminance();
        paint(getComputedStyle(box)[box.tagName === 'text' ? 'fill' : 'color']);
        return [box.outerHTML, luminance(), ground];
    });
}"""


def test_every_page_is_whole_at_both_widths(page, book):
    paths = sorted((book / "html" / "chapters").rglob("*.html"))
    assert len(paths) > 30
    for path in paths:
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


def search(page, book, words):
    visit(page, book, "index")
    page.locator(".bd-sidebar-primary .search-button__button").click()
    page.keyboard.type(words)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("search.html"))
    return page.locator("#search-results li")


@pytest.mark.parametrize(
    ("typed", "name", "marked"),
    [
        *((typed, "guess_slip/6-results", "A′") for typed in ("A prime", "A'", "A’", "A′", "a_prime")),
        ("R-PFA", "recency/3-models", "R-PFA"),
        ("Figure 8", "recency/5-simulation", "Figure 8"),
        ("table 2", "guess_slip/6-results", "Table 2"),
        ("ghost attempt", "recency/3-models", "ghost attempts"),
        ("degener", "manual/glossary", "Degenerate"),
        ("kt.read_log", "manual/your-data", "kt.read_log"),
    ],
)
def test_search_finds_the_page_and_shows_the_words_in_a_snippet(page, book, typed, name, marked):
    found = search(page, book, typed).filter(has=page.locator(f"a[href^='chapters/{name}.html#']"))
    found = found.filter(has=page.locator("mark", has_text=marked)).first
    assert len(found.locator(".context").inner_text()) > len(marked) + 20
    found.locator("a").click()
    page.wait_for_url(re.compile(f"{name}.html#"))
    expect(page.locator(":target")).to_contain_text(marked, ignore_case=True)


def test_search_tells_numbers_apart_and_says_when_it_finds_nothing(page, book):
    assert {text.lower() for text in search(page, book, "Figure 1").locator("mark").all_inner_texts()} <= {
        "figure 1",
        "figures 1",
    }
    for typed in ("Figure 88", "(*"):
        assert search(page, book, typed).count() == 0
        expect(page.locator(".search-summary")).to_contain_text("Nothing found")


def test_the_list_of_figures_is_that_of_the_chapters_captions():
    texts = pages()
    drawn = {
        (label, name)
        for name, text in texts.items()
        if name.split("/")[0] in PAPERS
        for label in re.findall(r"\*\*((?:Figure|Table) \d+)\.?\*\*", text)
    }
    assert set(re.findall(r"\[((?:Figure|Table) \d+)\]\((.*?)\)", texts["figures"])) == drawn
    assert len({(label, name.split("/")[0]) for label, name in drawn}) == 13 + 3  # as many as the papers have


@pytest.mark.parametrize("label", ["Figure 4", "Table 2"])
def test_the_list_of_figures_leads_to_the_place_itself(page, book, label):
    visit(page, book, "figures")
    page.get_by_role("link", name=label, exact=True).click()
    page.wait_for_url(re.compile("#"))
    expect(page.locator(":target")).to_contain_text(label)
    expect(page.locator(":target")).to_be_in_viewport()


def built_with(book, markup):
    paths = sorted((book / "html" / "chapters").rglob("*.html"))
    found = [path for path in paths if markup in path.read_text(encoding="utf-8")]
    assert found
    return found


def test_on_a_phone_every_figure_enlarges_until_its_smallest_label_can_be_read(page, book):
    page.set_viewport_size(PHONE)
    large = page.locator(".kt-enlarged img")
    for path in built_with(book, "<figure"):
        visit(page, book, path)
        for figure in page.locator("article img:visible").all():
            svg = (path.parent / figure.get_attribute("src")).read_text(encoding="utf-8")
            width = float(re.findall(r'viewBox="0 0 ([\d.]+)', svg)[0])
            smallest = min(map(float, re.findall(r"font(?:-size)?: (?:\w+ )*?([\d.]+)px", svg)))
            figure.click()
            assert smallest * large.bounding_box()["width"] / width >= 11, (path, figure.get_attribute("alt"))
            page.get_by_role("button", name="Close").click()
            expect(large).to_have_count(0)


def test_the_keyboard_enlarges_a_figure_pans_it_and_closes_it(page, book):
    page.set_viewport_size(PHONE)
    visit(page, book, "recency/3-models")
    button = page.locator(".kt-enlarge").first
    button.press("Enter")
    assert page.locator(".kt-enlarged img").bounding_box()["x"] == 0
    page.keyboard.press("ArrowRight")
    page.wait_for_function("document.querySelector('.kt-enlarged img').getBoundingClientRect().x < 0")
    page.keyboard.press("Escape")
    expect(page.locator(".kt-enlarged")).to_have_count(0)
    expect(button).to_be_focused()


def test_on_a_phone_an_equation_is_whole_or_says_that_it_scrolls(page, book):
    page.set_viewport_size(PHONE)
    for path in built_with(book, '<div class="math'):
        visit(page, book, path)
        page.wait_for_function(EQUATIONS_CAN_BE_READ)
    page.locator("div.math mjx-math").first.evaluate("maths => maths.style.fontSize = '900%'")
    expect(page.locator("div.math").first).to_have_attribute("tabindex", "0")
    page.wait_for_function(EQUATIONS_CAN_BE_READ)


@pytest.mark.parametrize("mode", ["light", "dark"])
@pytest.mark.parametrize("name", ["verdicts", "recency/3-models", "guess_slip/2-bkt"])
def test_cards_tables_and_sliders_take_the_pages_colours_with_enough_contrast(page, book, name, mode):
    page.add_init_script(f"localStorage.setItem('mode', '{mode}')")
    visit(page, book, name)
    marks = "".join(f'<span class="kt-{kind}">{sign}</span>' for kind, sign in MARKS.values())
    page.locator(".kt-claim summary, .kt-findings td").first.evaluate("(box, marks) => box.innerHTML += marks", marks)
    for text, colour, ground in page.eval_on_selector_all(".kt-shown *, .kt-slider :is(span, text)", LUMINANCES):
        assert ground < 0.1 if mode == "dark" else ground > 0.7, text
        assert (max(colour, ground) + 0.05) / (min(colour, ground) + 0.05) >= 4.5, text  # WCAG's level AA
    assert not page.locator(f".kt-slider [stroke='{INK}']").count()  # a black line would vanish in the dark


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_sidebar_shows_the_open_chapter(page, book, size):
    page.set_viewport_size(size)
    for name in ("index", "manual/glossary", "verdicts"):
        visit(page, book, name)
        if size is PHONE:
            page.locator(".primary-toggle:visible").first.click()
        expect(page.locator(".bd-sidebar-primary li.current > a")).to_be_in_viewport(ratio=0.9)


def test_printing_gives_each_link_the_page_that_it_leads_to(chromium, tmp_path):
    names = [f"document-chapters/part_{k}" for k in range(12)]  # more than one branch of a PDF's tree of pages
    links = "".join(f'<a href="#{name}">{name}</a> ' for name in names)
    parts = "".join(f'<h1 id="{name}" style="break-before: page">{name}</h1>' for name in names)
    (tmp_path / "book.html").write_text(links + parts)
    print_numbered(tmp_path / "book.html", chromium, tmp_path / "book.pdf")
    expected = {name: k + 2 for k, name in enumerate(names)}
    assert destinations((tmp_path / "book.pdf").read_bytes()) == expected
    assert all(f'"#{name}" data-page="{k}"' in (tmp_path / "book.html").read_text() for name, k in expected.items())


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
