"""Putting a finished build in the user's folder, whole or not at all, and touching nothing of theirs.

A manifest lists each file that a build wrote, with its hash. Only those files, unchanged, are ever replaced.
While files move it lists both their old and their new hashes, so it stays true if the build is killed.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

import filelock

from ktlib.errors import BuildError, listing

MANIFEST, LOCK, SCRATCH = ".ktlib-files.json", ".ktlib.lock", ".ktlib-publishing"
Hashes = dict[str, str]  # by each file's path within the folder


def check(finished: Path, folder: Path, planned: Collection[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a folder in which the `planned` files would destroy something. Some are `finished`."""
    if folder.exists() and not folder.is_dir():
        raise BuildError(f"{folder} is a file. Give a folder to build in.")
    if folder.exists():
        with filelock.FileLock(folder / LOCK):
            _to_replace(folder, dict.fromkeys(planned, "") | _hashes(finished), inputs)


def publish(finished: Path, folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Make `folder` hold the files under `finished`, and whatever else the user keeps there."""
    new, scratch = _hashes(finished), folder / SCRATCH
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / LOCK):
        old, kept = _to_replace(folder, new, inputs)
        shutil.rmtree(scratch, ignore_errors=True)  # of a build that was killed
        try:
            # Writing is all that can fill the disk. After it there are only renames, which can be undone.
            shutil.copytree(finished, scratch / "new", copy_function=shutil.copyfile)
            either = {name: f"{old.get(name, '')} {new.get(name, '')}" for name in old | new}
            for stage, listed in {"before": _listed(folder), "during": kept | either, "after": kept | new}.items():
                (scratch / stage).write_text(json.dumps(listed, indent=0), encoding="utf-8")
            (scratch / "during").replace(folder / MANIFEST)
            _swap(folder, scratch, old, new)
            (scratch / "after").replace(folder / MANIFEST)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _swap(folder: Path, scratch: Path, old: Hashes, new: Hashes) -> None:
    """Move the old files out and the new ones in, or else undo it all. A folder with none of the user's moves whole."""
    tops = {name.split("/")[0] for name in old | new}
    whole = {top for top in tops if not (folder / top).is_symlink() and set(_files(folder, top)) <= set(old)}
    names = sorted(whole) + sorted(name for name in old | new if name.split("/")[0] not in whole)
    done = []
    try:
        for name in names:
            for source, target in (folder / name, scratch / "old" / name), (scratch / "new" / name, folder / name):
                if source.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    done.append((source, target))
                    source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.rename(source)
        (scratch / "before").replace(folder / MANIFEST)
        raise


def _to_replace(folder: Path, new: Hashes, inputs: Iterable[Path]) -> tuple[Hashes, Hashes]:
    """The earlier builds' files that make way for the `new` ones, and those that stay. A blank hash is not yet known.

    Results alone leave a book's pages in place, so they must be the results that those pages show.
    """
    listed = _listed(folder)
    own = _own_files(folder, listed, new, inputs)
    pages = {name: digest for name, digest in own.items() if _is_page(name)}
    if not pages or any(map(_is_page, new)):
        return own, {}
    if any(digest and digest != listed.get(name) for name, digest in new.items()):
        raise BuildError(
            f"{folder} holds a book, whose pages would not match these results. Choose another folder with -o, "
            "or leave out --results-only to build the whole book again."
        )
    return {name: digest for name, digest in own.items() if name not in pages}, pages


def _is_page(name: str) -> bool:
    return name != "run.json" and not name.startswith("results/")


def _listed(folder: Path) -> Hashes:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes())) if (folder / MANIFEST).exists() else {}
    except (ValueError, TypeError):
        raise BuildError(f"{folder / MANIFEST} is damaged. Build in another folder, with -o.") from None


def _own_files(folder: Path, listed: Hashes, planned: Iterable[str], inputs: Iterable[Path]) -> Hashes:
    """The `listed` files that are still as a build wrote them. No other may be in the way of a `planned` one."""
    root, kept = folder.resolve(), {path.resolve() for path in inputs}

    def is_plain_file(path: Path) -> bool:  # one that resolves to elsewhere is a link, or is outside the folder
        return path.resolve() == path and path.is_relative_to(root) and path not in kept and path.is_file()

    def is_blocked(name: str) -> bool:
        parents = [folder / parent for parent in Path(name).parents[:-1]]
        return os.path.lexists(folder / name) or any(path.is_symlink() or path.is_file() for path in parents)

    found = {name: _hash(root / name) for name in listed if is_plain_file(root / name)}
    own = {name: digest for name, digest in found.items() if digest in str(listed[name]).split()}
    if theirs := sorted(name for name in planned if name not in own and is_blocked(name)):
        raise BuildError(
            f"Building in {folder} would replace {listing(theirs, 5)}, which ktlib did not write, or which you "
            "have changed or given as input. Move it, or choose another folder with -o."
        )
    return own


def _hashes(root: Path) -> Hashes:
    return {name: _hash(root / name) for name in _files(root)}


def _files(root: Path, under: str = "") -> list[str]:
    paths = [root / under, *(root / under).rglob("*")]
    return sorted(path.relative_to(root).as_posix() for path in paths if path.is_file() or path.is_symlink())


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
