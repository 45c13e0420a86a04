"""Results kept between builds, outside any book's folder."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

import joblib

from ktlib.paths import DATA, PACKAGE, user_folder

T = TypeVar("T")
MOST_BYTES = 500 * 2**20
PRESENTATION = ("plots", "book", "cli")
LIBRARIES = (
    "kt-companion",
    "numpy",
    "scipy",
    "pandas",
    "numba",
    "pyarrow",
    "statsmodels",
    "matplotlib",
    "seaborn",
)


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


@cache
def source_hash(presentation: bool) -> str:
    """A hash of ktlib's source and its libraries' versions. What only draws pages counts for `presentation`."""
    left_out = () if presentation else PRESENTATION
    files = [path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] not in left_out]
    files += [PACKAGE / "book" / name for name in ("analyses.py", "inputs.py", "run.py")]
    files += DATA.rglob("*.*") if presentation else []
    digest = hashlib.sha256(json.dumps(versions()).encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _result(key: str, compute: Callable[[], Any] | None) -> Any:
    if compute is None:
        raise KeyError(key)
    return compute()


def _memory() -> joblib.Memory:
    return joblib.Memory(user_folder("KTLIB_CACHE", "results"), verbose=0)


def remember(key: object, compute: Callable[[], T] | None) -> T:
    """The result stored under a key of JSON types, or else `compute()`. With None for that, a KeyError."""
    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    return _memory().cache(_result, ignore=["compute"])(digest, compute)


def trim() -> None:
    """Drop the results used longest ago, down to the limit."""
    _memory().reduce_size(bytes_limit=MOST_BYTES)
