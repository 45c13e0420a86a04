"""The logs that a run uses. Each is read only if a table that needs it is not in the cache."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import ktlib
from ktlib.book.settings import READING, Settings
from ktlib.logs import named
from ktlib.logs.log import Log

TUTORS = ("Middle School", "Algebra", "Geometry")


@dataclass(frozen=True)
class Input:
    name: str
    identity: dict[str, Any]  # all that decides its content; it holds no path
    load: Callable[[], Log]

    @cached_property
    def log(self) -> Log:
        return replace(self.load(), name=self.name)


def stand_ins(settings: Settings) -> list[Input]:
    """The first paper's stand-in, and then the second paper's three."""

    def simulate(name: str) -> Log:
        make = partial(ktlib.simulate.tutor, name) if name in TUTORS else ktlib.simulate.skill_builder
        return make(settings.seed, settings.scale)

    identity = {"seed": settings.seed, "scale": settings.scale}
    return [Input(f"{name} (simulated)", identity, partial(simulate, name)) for name in ("skill builder", *TUTORS)]


def given(settings: Settings) -> list[Input]:
    """The user's logs, each under a name of its own."""
    options = {name: value for name, value in settings.changed().items() if name in READING}
    any_file = not all(map(named.is_dataset, settings.data))
    inputs: dict[str, Input] = {}
    for group in [settings.data] if settings.merge else [[one] for one in settings.data]:
        name = " + ".join(Path(one).name for one in group[:3]) + (f" and {len(group) - 3} more" if group[3:] else "")
        name += f" ({len(inputs) + 1})" if name in inputs else ""
        reading = {} if any_file and named.is_dataset(group[0]) else options
        hashes = [{"file": file, "sha256": digest} for one in group for file, digest in named.hashes(one).items()]
        inputs[name] = Input(name, {"files": hashes, "reading": reading}, partial(named.open_log, group, reading))
    return list(inputs.values())
