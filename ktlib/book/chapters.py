"""The book's executable pages, and what each declares about itself."""

import ast
import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat

from ktlib.paths import BOOK

Notebook = nbformat.NotebookNode


@dataclass(frozen=True)
class Chapter:
    """A jupytext page. Under `ktlib`, its front matter may give a `part`, and the real logs that are `recorded`.

    A chapter with a part makes tables. The others run after those, and may read them.
    """

    name: str  # its path under `chapters`, with no suffix
    notebook: Notebook

    @property
    def part(self) -> str:
        return self.notebook.metadata.get("ktlib", {}).get("part", "")

    @property
    def recorded(self) -> list[str]:
        return self.notebook.metadata.get("ktlib", {}).get("recorded", [])

    @property
    def parameters(self) -> dict[str, Any]:
        """The names in its parameters cell, with their defaults."""
        lines = [
            line for cell in self.notebook.cells if has_tag(cell, "parameters") for line in ast.parse(cell.source).body
        ]
        return {
            ast.unparse(line.targets[0]): ast.literal_eval(line.value) for line in lines if isinstance(line, ast.Assign)
        }

    def without(self, *tags: str) -> "Chapter":
        notebook = copy.deepcopy(self.notebook)
        notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, *tags)]
        return Chapter(self.name, notebook)


def has_tag(cell: Notebook, *tags: str) -> bool:
    return bool(set(tags) & set(cell.metadata.get("tags", ())))


def pages(source: Path = BOOK) -> dict[str, str]:
    """The text of every page, by its name."""
    paths = [path for path in sorted((source / "chapters").rglob("*.md")) if ".ipynb_checkpoints" not in path.parts]
    return {
        path.relative_to(source / "chapters").with_suffix("").as_posix(): path.read_text(encoding="utf-8")
        for path in paths
    }


def chapters(source: Path = BOOK) -> list[Chapter]:
    """The pages that are notebooks, and not plain Markdown."""
    return [
        Chapter(name, jupytext.reads(text, "md:myst"))
        for name, text in pages(source).items()
        if "\njupytext:" in text[:100]
    ]
