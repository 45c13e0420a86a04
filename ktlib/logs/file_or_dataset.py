"""What DATA means on the command line: a file, or the name of a public data set."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ktlib.errors import LogError, listing
from ktlib.logs import datasets
from ktlib.logs.log import Log
from ktlib.logs.reader import read_log
from ktlib.paths import expanded


def is_dataset(data: str) -> bool:
    """A file wins over a data set of the same name."""
    if expanded(data).is_file():
        return False
    if data not in datasets.registry():
        what = "a folder, not a file" if Path(data).is_dir() else "neither a file nor a public data set"
        raise LogError(f"{data!r} is {what}. The data sets are {listing(datasets.registry())}.")
    return True


def files_of(data: str) -> list[Path]:
    """The files that DATA stands for, whether or not they have been downloaded."""
    if not is_dataset(data):
        return [expanded(data).absolute()]
    dataset = datasets.registry()[data]
    return [dataset.folder / file for file in dataset.files]


def hashes_of(data: str) -> dict[str, str]:
    """The SHA-256 of each of those files, by base name."""
    if is_dataset(data):
        return dict(datasets.registry()[data].files)
    with files_of(data)[0].open("rb") as file:
        return {Path(data).name: hashlib.file_digest(file, "sha256").hexdigest()}


def open_log(data: Sequence[str], reading: Mapping[str, Any]) -> Log:
    """One log from some files, or from one data set. The reader's options apply to files."""
    if not any([is_dataset(one) for one in data]):  # noqa: C419  (every name must be checked)
        return read_log(list(data), **reading)
    if len(data) > 1:
        raise LogError("Only files can be merged, not public data sets.")
    log = datasets.load(data[0])
    if unused := [name for name, value in reading.items() if name != "keep" or not all(map(log.has, value))]:
        raise LogError(f"{data[0]} is a public data set, which is read in its own way. Leave out {listing(unused)}.")
    return log
