"""Rolling a row per action up into a row per answer."""

from collections import Counter

import numpy as np
import pandas as pd

from ktlib.logs import skills
from ktlib.logs.log import sequences_by
from ktlib.logs.table import CORRECT, HINT


def roll_up(actions: pd.DataFrame, notes: Counter[str]) -> pd.DataFrame:
    """Keep each first attempt, with the count of the hints and retries that followed it on its step.

    An answer takes the skills of its correct attempt, or else all those of its errors, or else those of
    its hints. Rows without an attempt number come from files of answers, and pass through.
    """
    attempt = actions["attempt"].to_numpy()
    step = actions["item"].cat.codes.to_numpy(np.int32) + 1 if "item" in actions else np.zeros(len(actions), int)
    steps = sequences_by(actions["student"].cat.codes.to_numpy(), step)
    rows = steps.rows[np.lexsort((attempt[steps.rows], _moments(actions, steps.rows, steps.first)))]
    opens = (attempt[rows] == 1) | (attempt[rows] == -1)
    group = np.cumsum(opens | steps.first) - 1
    heads = rows[opens | steps.first]
    answered = opens[opens | steps.first]
    notes["later attempts with no first attempt, dropped"] += (~answered[group]).sum()
    notes["later attempts and hints, counted with their first attempt"] += (answered[group] & ~opens).sum()

    outcome = actions["outcome"].to_numpy()[rows]
    skill = actions["skill"].array[rows]
    rank = np.select([skill.codes < 0, outcome == CORRECT, outcome == HINT], [3, 0, 2], 1)
    best = np.minimum.reduceat(rank, np.flatnonzero(opens | steps.first))
    chosen = rank == best[group]
    solved = np.flatnonzero(rank == 0)
    chosen[solved[1:][np.diff(group[solved]) == 0]] = False  # only the first correct attempt counts

    hints = np.bincount(group, outcome == HINT)
    answers = actions.take(heads).assign(skill=skills.unite(skill[chosen], group[chosen], len(heads)))
    for name, counts in {"hints": hints, "retries": np.maximum(np.bincount(group) - hints - 1, 0)}.items():
        answers[name] = np.where(attempt[heads] == 1, counts, answers.get(name, np.nan))
    return answers[answered].sort_index().reset_index(drop=True)


def _moments(actions: pd.DataFrame, rows: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Numbers that rise through a step, and are equal where only a hashed id orders two actions."""
    if "row" in actions or "time" not in actions or "record" not in actions:
        return np.arange(len(rows))
    time = actions["time"].to_numpy()[rows]
    return np.cumsum(first | np.append(True, time[1:] != time[:-1]))
