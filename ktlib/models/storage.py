"""The envelope of a saved file: versioned JSON, with a hash that makes any damage an error."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ktlib.errors import LogError
from ktlib.models.migrations import MIGRATIONS
from ktlib.paths import PathLike, replacing

FORMAT, VERSION = "ktlib", 2


def write(path: PathLike, holds: str, content: Any) -> None:
    """`holds` is "model" or "tracker", so that a program can tell which from the file's first bytes."""
    text = _text(content)
    head = json.dumps({"format": FORMAT, "version": VERSION, "holds": holds, "sha256": _digest(text)})
    with replacing(path) as draft:
        draft.write_text(f'{head[:-1]}, "content": {text}}}', encoding="utf-8")


def read(path: PathLike) -> Any:
    """A file's content, brought up to today's version."""
    name = Path(path).name
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise LogError(f"{path}: cannot be read ({error.strerror}).") from None
    except (ValueError, RecursionError):
        raise LogError(f"{name}: this is not a saved model, or it is cut short.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise LogError(f"{name}: this is not a model or tracker that ktlib saved.")
    version, content = document.get("version"), document.get("content")
    if type(version) is not int or not 1 <= version <= VERSION:
        raise LogError(
            f"{name}: it has format version {version!r}, and this ktlib reads up to {VERSION}. Upgrade ktlib."
        )
    if _digest(_text(content)) != document.get("sha256"):
        raise LogError(f"{name}: it was damaged or edited after it was saved. Save it again.")
    for older in range(version, VERSION):
        content = MIGRATIONS[older](content)
    return content


def _text(content: Any) -> str:
    return json.dumps(content, sort_keys=True, default=lambda number: number.item())  # for numpy's numbers


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
