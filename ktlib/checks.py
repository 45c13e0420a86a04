"""Checks of arguments, worded once."""

import numbers
from collections.abc import Sequence

from ktlib.errors import LogError, suggest

REVEALING = ("correct", "duration", "hints", "retries", "help")


def check_number(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
        raise LogError(f"{name} must be a {'whole ' * whole}number from {low:g} to {high:g}, not {value!r}.")


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise LogError(f"{name} cannot be {value!r}. {suggest(str(value), map(str, choices))}")


def check_flags(owner: object, *names: str) -> None:
    for name in names:
        if getattr(owner, name) not in (True, False):
            raise LogError(f"{name} must be True or False, not {getattr(owner, name)!r}.")


def check_known_before(column: str) -> None:
    if column in REVEALING:
        raise LogError(f"{column!r} gives the outcome away, so it cannot be used to predict that answer.")
