"""Versioned JSON for fits and trackers. Loading builds only the classes that it is given, and runs nothing.

A file is {"format", "version", "sha256", "content"}. In the content, a model or fit is an object with its
class under "type", and a table has an "index" and "columns". The hash makes any damage an error.
"""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ktlib.errors import LogError
from ktlib.paths import PathLike, replacing

FORMAT, VERSION = "ktlib", 1


def write(path: PathLike, value: object) -> None:
    content = _encode(value)
    document = {"format": FORMAT, "version": VERSION, "sha256": _digest(content), "content": content}
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, allow_nan=False), encoding="utf-8")


def read(path: PathLike, types: Mapping[str, type]) -> Any:
    name = Path(path).name
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise LogError(f"{path}: cannot be read ({error.strerror}).") from None
    except (ValueError, RecursionError):
        raise LogError(f"{name}: this is not a saved model, or it is cut short.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise LogError(f"{name}: this is not a model or tracker that ktlib saved.")
    if document.get("version") != VERSION:
        raise LogError(
            f"{name}: it has format version {document.get('version')!r}, and this ktlib reads version {VERSION}. "
            "Upgrade ktlib."
        )
    try:
        if _digest(document["content"]) != document["sha256"]:
            raise ValueError("its hash does not match")
        return _decode(document["content"], types)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise LogError(f"{name}: it was damaged or edited after it was saved ({error}). Save it again.") from None


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _encode(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        columns = [[name, str(column.dtype), _cells(column)] for name, column in value.items()]
        index = _cells(value.index.to_series()) if value.index.name else len(value)
        return {"type": "table", "index": [value.index.name, index], "columns": columns}
    if dataclasses.is_dataclass(value):
        fields = {field.name: _encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields}
    if isinstance(value, Mapping):
        return {"type": "mapping", "items": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | np.ndarray):
        return [_encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _cells(column: pd.Series) -> list[Any]:
    return (column.astype(object).where(column.notna(), None) if column.hasnans else column).tolist()


def _decode(value: Any, types: Mapping[str, type]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, types) for item in value)
    if not isinstance(value, dict):
        return value
    if value["type"] == "table":
        name, labels = value["index"]
        index = pd.Index(labels, dtype="str", name=name) if name else pd.RangeIndex(labels)
        return pd.DataFrame({name: pd.Series(cells, index, kind) for name, kind, cells in value["columns"]}, index)
    if value["type"] == "mapping":
        return dict(_decode(value["items"], types))
    return types[value["type"]](**{name: _decode(item, types) for name, item in value.items() if name != "type"})
