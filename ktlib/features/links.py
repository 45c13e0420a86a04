"""Answers with several skills, taken apart by the Q-matrix that their labels spell out."""

from typing import NamedTuple

import numpy as np

from ktlib.logs.frames import labelled
from ktlib.logs.log import Log
from ktlib.logs.skills import single_skills


class Links(NamedTuple):
    """A link joins one answer to one of its skills. Without a Q-matrix, each answer is its own only link."""

    answers: Log
    log: Log  # a row per link
    answer: np.ndarray | slice  # each link's row in the original log
    share: np.ndarray | float  # 1 / the number of links of that answer

    @classmethod
    def of(cls, log: Log, q_matrix: bool) -> "Links":
        parts = [single_skills(skill) for skill in log.skills] if q_matrix else []
        sizes = np.array([len(skills) for skills in parts], np.int32)
        if (sizes == 1).all():
            return cls(log, log, slice(None), 1.0)
        skill = log.codes("skill")
        answer = np.repeat(np.arange(len(log), dtype=np.int32), sizes[skill])
        shift = np.cumsum(sizes)[skill] - np.cumsum(sizes[skill])
        single = labelled(np.arange(len(answer)) + shift[answer], [one for skills in parts for one in skills])
        return cls(log, log.with_frame(log.frame.take(answer).assign(skill=single)), answer, 1 / sizes[skill][answer])

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each answer, the sum over its links."""
        return values if isinstance(self.answer, slice) else np.bincount(self.answer, values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return values if isinstance(self.answer, slice) else self.total(values * self.share)
