"""The parts of a default build, timed one at a time. Prints one line of JSON."""

import json
import sys
import time

from ktlib.book import Run, Settings
from ktlib.book.analyses import ANALYSES
from ktlib.book.executing import execute_chapters
from ktlib.paths import BOOK


def parts(only: list[str]) -> dict[str, float]:
    """The analyses come first, so a chapter finds its tables in the cache. Each chapter starts a new kernel."""
    run, found, folder = Run(Settings()), {}, BOOK / "chapters"
    steps = {f"analysis: {one.title}": lambda one=one: run.own(one.tables[0]) for one in ANALYSES}
    for path in sorted(folder.rglob("*.md")):
        if "{code-cell}" in path.read_text(encoding="utf-8"):
            name = path.relative_to(folder).with_suffix("").as_posix()
            steps[f"chapter: {name}"] = lambda path=path: execute_chapters([path], run, {})
    for name, step in steps.items():
        if not only or name.split(": ")[1] in only:
            start = time.perf_counter()
            step()
            found[name] = time.perf_counter() - start
    return found


if __name__ == "__main__":
    print(json.dumps(parts(sys.argv[1:])))
