"""The context of an action, for the contextual models of guess and slip.

The features are modelled on those that the second paper and its related work name; the paper does not
list its own. Each describes one student's work on one skill. Times are taken as log(1 + seconds),
since a few long pauses would otherwise decide every regression.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ktlib.compiled import kernel
from ktlib.logs.log import Log

# Each feature's key in saved files, its label, and the column that it needs. A step's help is its `help`, or else
# any hint on an error.
EARLIER = {
    "answers": ("log opportunities", None),
    "errors": ("share of errors", None),
    "errors_5": ("errors in last 5", None),
    "help": ("share with help", "hints"),
    "help_8": ("help in last 8", "hints"),
    "retries": ("log retries per step", "retries"),
    "seconds": ("log time on skill", "duration"),
    "same_step_5": ("same step in last 5", "item"),
}
OWN = {  # these reveal the action's outcome, so they may shape the update after it and nothing before
    "own_help": ("help request", "hints"),
    "own_retries": ("log retries", "retries"),
    "own_time": ("time in SDs", "duration"),
    "own_time_3": ("time in SDs, last 3", "duration"),
    "own_time_5": ("time in SDs, last 5", "duration"),
}
FEATURES = {**EARLIER, **OWN}
WINDOW, MOST_WIDGETS = 8, 6
ANSWERS, ERRORS, HELPS, RETRIES, SECONDS, TOTALS = range(6)  # a state's running totals
ERROR, HELP, TIME, ITEM = range(4)  # then, for each of the last 8 actions, these four
STATE_SIZE = TOTALS + 4 * WINDOW


@kernel
def describe_actions(actions: np.ndarray, first: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    """Fill in FEATURES for each action, advancing `state`, which starts again wherever `first` is true.

    The rows of `actions` are error, help, time in SDs, item, retries and seconds.
    """
    recent = state[TOTALS:].reshape(WINDOW, 4)
    for i in range(actions.shape[1]):
        if first[i]:
            state[:] = 0.0
        n, errors, same, helps, last_2, last_4 = int(state[ANSWERS]), 0.0, 0.0, 0.0, 0.0, 0.0
        for age in range(min(n, WINDOW)):
            slot = (n - 1 - age) % WINDOW
            helps += recent[slot, HELP]
            errors += recent[slot, ERROR] * (age < 5)
            same += (recent[slot, ITEM] == actions[ITEM, i] != 0) * (age < 5)
            last_2 += recent[slot, TIME] * (age < 2)
            last_4 += recent[slot, TIME] * (age < 4)
        per_step, time, retries = 1 / max(n, 1), actions[TIME, i], actions[4, i]
        features = (
            np.log(1.0 + n), state[ERRORS] * per_step, errors, state[HELPS] * per_step, helps,
            np.log(1 + state[RETRIES] * per_step), np.log(1 + state[SECONDS]), same,
            actions[HELP, i], np.log(1 + retries), time, time + last_2, time + last_4,
        )  # fmt: skip
        for k in range(len(features)):
            out[i, k] = features[k]
        for k in range(4):
            recent[n % WINDOW, k] = actions[k, i]
        state[ANSWERS] += 1
        state[ERRORS] += actions[ERROR, i]
        state[HELPS] += actions[HELP, i]
        state[RETRIES] += retries
        state[SECONDS] += actions[5, i]


def fingerprint(item: str) -> int:
    """A number that stands for an item in a state; 0 for a blank."""
    return zlib.crc32(item.encode())


@dataclass(frozen=True, eq=False)
class Context:
    """What the features learn from a training log.

    Attributes:
        columns: The optional columns in use.
        widgets: The commonest widgets, each of which has an indicator.
        timing: The mean and SD of log time for each skill, and for all of them under "".
    """

    columns: tuple[str, ...]
    widgets: tuple[str, ...]
    timing: pd.DataFrame

    @classmethod
    def of(cls, log: Log) -> "Context":
        columns = [name for name in ("duration", "help", "hints", "retries", "item", "widget") if log.has(name)]
        if "help" in columns and "hints" in columns:
            columns.remove("hints")
        common = log.column("widget").value_counts().sort_index().nlargest(MOST_WIDGETS) if log.has("widget") else {}
        time = pd.Series(np.log1p(log.numbers("duration")) if log.has("duration") else np.zeros(len(log)))
        timing = time.groupby(log.codes("skill")).agg(["mean", "std"]).set_axis(log.skills)
        timing.loc[""] = overall = np.nan_to_num(time.mean()), np.nan_to_num(time.std()) or 1.0
        timing = timing.where(timing["std"] > 1e-6).fillna(dict(zip(timing, overall, strict=True)))
        return cls(tuple(columns), tuple(map(str, dict(common))), timing)

    def names(self, earlier_only: bool = False) -> list[str]:
        """The features that the training log supports."""
        has = {None, *self.columns, *["hints"] * ("help" in self.columns)}
        supported = [name for name, needs in (EARLIER if earlier_only else FEATURES).values() if needs in has]
        return supported + [f"widget {widget}" for widget in self.widgets]

    @property
    def labels(self) -> dict[str, str]:
        """Each feature's label, by its key in saved files."""
        widgets = {f"widget_{k}": f"widget {widget}" for k, widget in enumerate(self.widgets)}
        return {key: label for key, (label, _) in FEATURES.items()} | widgets

    @property
    def all_names(self) -> list[str]:
        """The columns that `features` and `step` return. Those that a log does not support are zero."""
        return list(self.labels.values())

    def features(self, log: Log) -> np.ndarray:
        """A row for each of the log's answers."""
        runs = log.sequences
        given: dict[str, Any] = {name: log.numbers(name) for name in self.numeric}
        if "item" in self.columns:
            item = log.labels("item")
            given["item"] = np.array([*map(fingerprint, item.categories.tolist()), 0])[item.codes]
        timing = self.timing.reindex(log.skills).fillna(self.timing.loc[""]).to_numpy()[log.codes("skill")]
        actions = np.array(np.broadcast_arrays(*_action(log.correct, given, *timing.T)), float)
        out = np.empty((len(log), len(self.all_names)))
        describe_actions(actions.take(runs.rows, axis=1), runs.first, np.zeros(STATE_SIZE), out)
        out = runs.to_rows(out)
        for k, widget in enumerate(self.widgets, len(FEATURES)):
            out[:, k] = log.labels("widget") == widget
        return out

    def step(self, state: np.ndarray, skill: str, correct: int, given: dict[str, Any]) -> np.ndarray:
        """One action's features, advancing `state`. `given` has numbers, and labels for item and widget."""
        mean, sd = self._timing.get(skill) or self._timing[""]
        action = _action(correct, {**given, "item": fingerprint(given.get("item", ""))}, mean, sd)
        out = np.array([[0.0] * len(FEATURES) + [widget == given.get("widget") for widget in self.widgets]])
        describe_actions(np.array(action, float).reshape(-1, 1), _CONTINUES, state, out)
        return out[0]

    @cached_property
    def numeric(self) -> list[str]:
        return [name for name in self.columns if name not in ("item", "widget")]

    @cached_property
    def _timing(self) -> dict[str, tuple[float, float]]:
        return {skill: (mean, sd) for skill, mean, sd in self.timing.itertuples()}


_CONTINUES = np.zeros(1, bool)


def _action(correct: Any, given: dict[str, Any], mean: Any, sd: Any) -> tuple[Any, ...]:
    """The inputs of `describe_actions`, for one action or for arrays. A blank counts as nothing unusual."""
    seconds = given.get("duration", np.nan)
    time = (np.log1p(seconds) - mean) / sd
    help = (1 - correct) * (given.get("help", given.get("hints", 0)) > 0)
    retries = np.fmax(given.get("retries", 0), 0)
    return (
        1 - correct,
        help,
        np.where(time == time, time, 0),
        given.get("item", 0),
        retries,
        np.fmax(seconds, 0),
    )
