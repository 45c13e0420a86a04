"""Rolling a row per action up into a row per answer."""

from collections import Counter

import numpy as np
import pandas as pd

from ktlib.errors import LogError
from ktlib.logs import skills
from ktlib.logs.sequences import Sequences, sequences_by
from ktlib.logs.table import CORRECT, HINT

UNNUMBERED, WHOLE_ANSWER = -2.0, -1.0  # as attempts: an action with no number, and a row that is no action


def roll_up(actions: pd.DataFrame, guessed: str | None, notes: Counter[str], source: str) -> pd.DataFrame:
    """Keep each first attempt, with the count of the hints and retries that followed it on its step.

    An answer takes the skills of its correct attempt, or else all those of its errors, or else those of
    its hints. `guessed` is the header of a column that only its name says to be the attempt.
    """
    step = actions["item" if "item" in actions else "skill"].array.codes.astype(np.int32) + 1
    step = actions.groupby([step, "step"], dropna=False).ngroup().to_numpy() if "step" in actions else step
    steps = sequences_by(actions["student"].array.codes, step)
    attempt = _attempts(actions, steps)
    rows = steps.rows[np.lexsort((attempt[steps.rows], _moments(actions, steps.rows, steps.first)))]
    outcome = actions["outcome"].to_numpy()[rows]
    opens = np.abs(attempt[rows]) == 1
    starts = opens | steps.first
    group, heads, answered = np.cumsum(starts) - 1, rows[starts], opens[starts]
    if guessed and 4 * (~opens & (~answered[group] | (np.roll(outcome, 1) == CORRECT))).sum() > (~opens).sum():
        raise LogError(
            f"{source}: column {guessed!r} may not number the tries at one question: many later attempts follow a "
            f"right answer, or no first attempt. Say columns={{'attempt': {guessed!r}}} to keep first attempts only, "
            "or columns={'attempt': None} (--column attempt=) to keep every row."
        )
    notes["later attempts with no first attempt, dropped"] += (~answered[group]).sum()
    notes["later attempts and hints, counted with their first attempt"] += (answered[group] & ~opens).sum()

    answers = actions.take(heads).assign(skill=_skills(actions["skill"].array[rows], outcome, starts, group))
    hints, sizes = np.bincount(group, outcome == HINT), np.bincount(group)
    counts = {"hints": hints, "retries": np.maximum(sizes - hints - 1, 0), "unfinished": hints == sizes}
    for name, counted in counts.items():
        counted = np.where(attempt[heads] == 1, counted, np.nan)
        answers[name] = answers[name].where(answers[name].notna(), counted) if name in answers else counted
    return answers[answered].sort_index().reset_index(drop=True)


def _attempts(actions: pd.DataFrame, steps: Sequences) -> np.ndarray:
    """Each action's number. Where there is none, each visit to a step starts with its first attempt."""
    attempt = actions["attempt"].to_numpy()
    if not (attempt == UNNUMBERED).any():
        return attempt
    opens = steps.first.copy()
    for name in {"view", "session", "visit"} & set(actions):
        opens[1:] |= np.diff(actions[name].array.codes[steps.rows]) != 0
    if not {"view", "visit"} & set(actions):
        opens[1:] |= actions["outcome"].to_numpy()[steps.rows[:-1]] == CORRECT
    return np.where(attempt == UNNUMBERED, 2 - steps.to_rows(opens), attempt)


def _skills(skill: pd.Categorical, outcome: np.ndarray, starts: np.ndarray, group: np.ndarray) -> pd.Categorical:
    rank = np.select([skill.codes < 0, outcome == CORRECT, outcome == HINT], [3, 0, 2], 1)
    chosen = rank == np.minimum.reduceat(rank, np.flatnonzero(starts))[group]
    solved = np.flatnonzero(rank == 0)
    chosen[solved[1:][np.diff(group[solved]) == 0]] = False  # only the first correct attempt counts
    return skills.unite(skill[chosen], group[chosen], group[-1] + 1)


def _moments(actions: pd.DataFrame, rows: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Numbers that rise through a step, and are equal where only a hashed id orders two actions."""
    if "row" in actions or "time" not in actions or "record" not in actions:
        return np.arange(len(rows))
    time = actions["time"].to_numpy()[rows]
    return np.cumsum(first | np.append(True, time[1:] != time[:-1]))
