"""Simulated answers as a Log."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from ktlib.logs.frames import labelled, tidy
from ktlib.logs.log import Log


@lru_cache(maxsize=8)
def numbered(prefix: str, count: int) -> pd.Index:
    """Labels that sort as their numbers do."""
    return pd.Index([f"{prefix} {number:0{len(str(count))}d}" for number in range(1, count + 1)], dtype="str")


def opportunities(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For sequences of these lengths, each answer's sequence and its place in it, from 0."""
    pair = np.repeat(np.arange(len(lengths)), lengths)
    return pair, np.arange(len(pair)) - (lengths.cumsum() - lengths)[pair]


def simulated_log(name: str, student: np.ndarray, skill: np.ndarray, correct: np.ndarray, **columns: object) -> Log:
    """A log from codes of students and skills, with each student's answers in time order."""
    name = f"{name} (simulated)"
    frame = {
        "student": labelled(student, numbered("student", student.max() + 1)),
        "skill": labelled(skill, numbered("skill", skill.max() + 1)),
        "correct": correct.astype(np.int8),
        "source": labelled(np.zeros(len(student), np.int8), [name]),
        "source_row": np.arange(len(student), dtype=np.int32),
    }
    return Log(tidy(pd.DataFrame(frame | columns, copy=False)).reset_index(drop=True), name, origin="simulated")


def one_student(answers: Sequence[int]) -> Log:
    """One student's answers on one skill, for worked examples.

    Args:
        answers: The outcomes in order, 0 or 1.

    Returns:
        A log, marked as simulated.

    Example:
        >>> import ktlib as kt
        >>> kt.simulate.one_student([0, 1, 1])
        <Log 'one student (simulated)': 3 answers, 1 students, 1 skills>
    """
    same = np.zeros(len(answers), int)
    return simulated_log("one student", same, same, np.array(answers))
