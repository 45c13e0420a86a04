"""Where ktlib's own files are, and how it writes the user's."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
# A wheel carries the book's sources inside the package; a checkout has them beside it.
BOOK = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parent
DATA = BOOK / "data"

PathLike = str | os.PathLike[str]


def user_folder(variable: str, name: str) -> Path:
    """The folder that an environment variable names, or else one in the user's cache folder."""
    return Path(os.environ.get(variable) or platformdirs.user_cache_path("ktlib") / name).absolute()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends without an error."""
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ktlib-", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)
