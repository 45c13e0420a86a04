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

from ktlib.features.protocol import Answer, by_label, read_columns
from ktlib.features.running import Running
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
MOST_WIDGETS = 6


def fingerprint(item: str) -> int:
    """A number that stands for an item in a state; 0 for a blank."""
    return zlib.crc32(item.encode())


@dataclass(frozen=True, eq=False)
class Context(Running):
    """The contextual features, which share one state, and what they learn from a training log.

    The state holds the totals of answers, errors, help, retries and seconds; then windows on errors, help, time in
    SDs, items and retries. EARLIER is read from the state before an action, and OWN from the state after it.

    Attributes:
        columns: The optional columns in use.
        widgets: The commonest widgets, each of which has an indicator.
        timing: The mean and SD of log time for each skill, and for all of them under "".
    """

    columns: tuple[str, ...]
    widgets: tuple[str, ...]
    timing: pd.DataFrame
    start = (0.0, 0.0, 0.0, 0.0, 0.0, (0,) * 5, (0,) * 8, (0,) * 5, (0,) * 5, (0,))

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

    def gains(self, answer: Answer) -> tuple[Any, ...]:
        """A blank, or a column that the log lacks, counts as nothing unusual."""
        seconds, error = answer.get("duration", np.nan), 1 - answer["correct"]
        mean, sd = by_label(lambda skill: self._timing.get(skill, self._timing[""]), answer["skill"]).T
        time = (np.log1p(seconds) - mean) / sd
        helped = error * (answer.get("help", answer.get("hints", 0)) > 0)
        retries, item = np.fmax(answer.get("retries", 0), 0), by_label(fingerprint, answer.get("item", ""))
        totals = 1, error, helped, retries, np.fmax(seconds, 0)
        return *totals, error, helped, np.where(time == time, time, 0)[()], item, retries

    def read(self, state: Any, question: Answer) -> list[Any]:
        answers, errors, helps, retries, seconds, last_errors, last_helps, _, last_items, _ = state
        steps, item = answers + (answers == 0), by_label(fingerprint, question.get("item", ""))
        return [
            *(np.log1p(answers), errors / steps, sum(last_errors), helps / steps, sum(last_helps)),
            *(np.log1p(retries / steps), np.log1p(seconds), sum(last == item for last in last_items) * (item != 0)),
        ]

    def step(self, state: Any, answer: Answer) -> tuple[np.ndarray, Any]:
        """One action's features, and the state after it."""
        return self._step(state, self.gains(answer), answer)

    def features(self, log: Log) -> np.ndarray:
        """A row for each of the log's answers."""
        columns = read_columns(log, ["skill", *self.columns])
        gains = self.gains(columns)
        return self._step(self.states(log.sequences.previous, gains), gains, columns)[0]

    def _step(self, state: Any, gains: tuple[Any, ...], answer: Answer) -> tuple[np.ndarray, Any]:
        *_, helps, times, _, retries = after = self.add(state, gains)
        own = helps[0], np.log1p(retries[0]), times[0], sum(times[:3]), sum(times)
        features = [*self.read(state, answer), *own, *(answer["widget"] == widget for widget in self.widgets)]
        found = np.empty((len(features), *np.shape(answer["correct"])))
        for place, feature in enumerate(features):
            found[place] = feature
        return found.T, after

    @cached_property
    def _timing(self) -> dict[str, np.ndarray]:
        return dict(zip(self.timing.index, self.timing.to_numpy(), strict=True))
