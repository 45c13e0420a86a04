"""The chapters as notebooks that read properly in plain JupyterLab, which knows no MyST."""

import copy
import json
import posixpath
import re
from pathlib import Path

import nbformat
import pybtex.database

from ktlib.book.chapters import Notebook, has_tag, pages


def write(notebooks: dict[str, Notebook], source: Path, book: Path) -> None:
    """Write each into `notebooks`, and as its page's download.

    A browser will not save a file that a page on disk links to, but it will run one. So each download is a script too.
    """
    markdown = Markdown(source, list(notebooks))
    for name, notebook in notebooks.items():
        text = nbformat.writes(plain(notebook, name, markdown))
        script = f"saveNotebook({json.dumps(Path(name).name)}, {json.dumps(text)});"
        files = {
            f"notebooks/{name}.ipynb": text,
            f"html/_sources/chapters/{name}.ipynb": text,
            f"html/_sources/chapters/{name}.ipynb.js": script,
        }
        for path, content in files.items():
            (book / path).parent.mkdir(parents=True, exist_ok=True)
            (book / path).write_text(content, encoding="utf-8")


def plain(notebook: Notebook, name: str, markdown: "Markdown") -> Notebook:
    """Captions become cells of their own. Solutions, and the code of cells that only draw, are folded."""
    notebook, cells = copy.deepcopy(notebook), []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = markdown.plain(cell.source, name)
        elif has_tag(cell, "solution"):
            cell.source = f"# Solution\n{cell.source}"  # a folded cell shows its first line
            cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
            cell.metadata["collapsed"] = True
        elif has_tag(cell, "remove-input"):
            cell.metadata["jupyter"] = {"source_hidden": True}
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop("image/svg+xml", None)  # each figure is a PNG too
            if "text/html" in output.get("data", {}):
                output.data["text/html"] = re.sub(
                    r'(href="[\w./-]+)\.html#[\w-]+"', r'\1.ipynb"', output.data["text/html"]
                )
        if caption := cell.metadata.pop("mystnb", {}).get("figure", {}).get("caption"):
            cells.append(nbformat.v4.new_markdown_cell(markdown.plain(caption, name), id=f"{cell.id}-caption"))
    notebook.cells = cells
    return notebook


class Markdown:
    """The MyST that the chapters use, as plain Markdown."""

    def __init__(self, source: Path, notebooks: list[str]) -> None:
        self.notebooks = notebooks
        self.titles = {name: re.findall(r"^# (.*)", text, re.MULTILINE)[0] for name, text in pages(source).items()}
        self.references = pybtex.database.parse_file(source / "chapters" / "references.bib").entries

    def plain(self, text: str, page: str) -> str:
        text = re.sub(r"\{term\}`([^`<]+?)(?: <[^`]+>)?`", r"[\1](/manual/glossary)", text)
        text = re.sub(r"\[([^\[\]]*)\]\(((?![a-z]+:)[\w./-]+)(#[\w-]+)?\)", lambda link: self._link(link, page), text)
        text = re.sub(r"\{cite:([tp])\}`([^`]+)`", self._citation, text)
        text = re.sub(r"^:::\{admonition\} (.*)\n(?::\w+:.*\n)*((?:.*\n)*?):::$", _quotation, text, flags=re.MULTILINE)
        return re.sub(r"^(\S.*)\n: ", r"**\1**: ", text, flags=re.MULTILINE)  # a definition list

    def _link(self, link: re.Match[str], page: str) -> str:
        folder = posixpath.dirname(page)
        target = posixpath.normpath(posixpath.join(folder, link[2])).removeprefix("/")
        if target not in self.titles:  # brackets in code or maths
            return link[0]
        path = f"notebooks/{target}.ipynb" if target in self.notebooks else f"html/chapters/{target}.html"
        return f"[{link[1] or self.titles[target]}]({posixpath.relpath(path, f'notebooks/{folder}')})"

    def _citation(self, role: re.Match[str]) -> str:
        works = []
        for entry in (self.references[key.strip()] for key in role[2].split(",")):
            names = [
                " ".join(part.render_as("text") for part in one.rich_last_names) for one in entry.persons["author"]
            ]
            authors = f"{names[0]} et al." if names[2:] else " and ".join(names)
            works.append(
                f"{authors} ({entry.fields['year']})" if role[1] == "t" else f"{authors}, {entry.fields['year']}"
            )
        return "; ".join(works) if role[1] == "t" else f"({'; '.join(works)})"


def _quotation(admonition: re.Match[str]) -> str:
    return "\n".join(f"> {line}" for line in [f"**{admonition[1]}**", "", *admonition[2].splitlines()])
