"""Putting a finished build in the user's folder, whole or not at all, and touching nothing of theirs.

A manifest lists each file that a build wrote, with its hash. Only those files, unchanged, are ever replaced.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import filelock

from ktlib.errors import BuildError, listing

MANIFEST, LOCK = ".ktlib-files.json", ".ktlib.lock"


def check(folder: Path, planned: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a folder in which the `planned` files would destroy something."""
    if folder.exists() and not folder.is_dir():
        raise BuildError(f"{folder} is a file. Give a folder to build in.")
    if folder.exists():
        with filelock.FileLock(folder / LOCK):
            _own_files(folder, planned, inputs)


def publish(finished: Path, folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Make `folder` hold the files under `finished`, and whatever else the user keeps there."""
    new = {name: _hash(finished / name) for name in _files(finished)}
    (finished / MANIFEST).write_text(json.dumps(new, indent=0), encoding="utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    with (
        filelock.FileLock(folder / LOCK),
        tempfile.TemporaryDirectory(prefix=".ktlib-", dir=folder) as scratch,
    ):
        own = _own_files(folder, new, inputs)
        # Copying is all that can fill the disk. After it there are only renames, which can be undone.
        draft, old = (
            Path(shutil.copytree(finished, Path(scratch) / "new", copy_function=shutil.copyfile)),
            Path(scratch) / "old",
        )
        tops = {name.split("/")[0] for name in [*own, *new]}
        whole = {top for top in tops if not (folder / top).is_symlink() and set(_files(folder, top)) <= own}
        names = [
            *sorted(whole),
            *sorted(name for name in {*own, *new} if name.split("/")[0] not in whole),
            MANIFEST,
        ]
        moves = [move for name in names for move in ((folder / name, old / name), (draft / name, folder / name))]
        done = []
        try:
            for source, target in moves:
                if source.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    done.append((source, target))
                    source.rename(target)
        except BaseException:
            for source, target in reversed(done):
                if not source.exists():
                    target.rename(source)
            raise


def _own_files(folder: Path, planned: Iterable[str], inputs: Iterable[Path]) -> set[str]:
    """The files of the last build that are still as it wrote them."""
    try:
        listed = dict(json.loads((folder / MANIFEST).read_bytes())) if (folder / MANIFEST).exists() else {}
    except (ValueError, TypeError):
        raise BuildError(f"{folder / MANIFEST} is damaged. Build in another folder, with -o.") from None
    root, kept = folder.resolve(), {path.resolve() for path in inputs}

    def is_own(name: str) -> bool:
        path = root / name  # one that resolves to elsewhere is a link, or is outside the folder
        inside = path.resolve() == path and path.is_relative_to(root) and path not in kept
        return inside and path.is_file() and _hash(path) == listed[name]

    def is_blocked(name: str) -> bool:
        parents = [folder / parent for parent in Path(name).parents[:-1]]
        return os.path.lexists(folder / name) or any(path.is_symlink() or path.is_file() for path in parents)

    own = set(filter(is_own, listed))
    if theirs := sorted(name for name in set(planned) - own if is_blocked(name)):
        raise BuildError(
            f"Building in {folder} would replace {listing(theirs, 5)}, which ktlib did not write, or which you "
            "have changed or given as input. Move it, or choose another folder with -o."
        )
    return own


def _files(root: Path, under: str = "") -> list[str]:
    paths = [root / under, *(root / under).rglob("*")]
    return sorted(path.relative_to(root).as_posix() for path in paths if path.is_file() or path.is_symlink())


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
