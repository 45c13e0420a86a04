"""The chapters of a default build, timed one at a time. Prints one line of JSON."""

import json
import sys
import tempfile
import time
from pathlib import Path

from ktlib.book import Settings
from ktlib.book.chapters import chapters
from ktlib.book.executing import execute


def parts(only: list[str]) -> dict[str, float]:
    """Each chapter starts a new kernel, and finds in the cache only what an earlier one computed."""
    found = {}
    for chapter in chapters():
        if not only or chapter.name in only:
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                execute([chapter], Settings(), Path(folder))
                found[f"chapter: {chapter.name}"] = time.perf_counter() - start
    return found


if __name__ == "__main__":
    print(json.dumps(parts(sys.argv[1:])))
