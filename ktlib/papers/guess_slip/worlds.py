"""Simulated students whose true state is known, and the oracle that traces them with the true model.

Knowledge follows BKT, as the paper assumes. The settings were fixed before any model was scored, and the chapter
gives the grounds for each.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ktlib.checks import check_number
from ktlib.logs.log import Log
from ktlib.models.bkt.tracing import Traced
from ktlib.seeds import random
from ktlib.simulate.assemble import numbered, opportunities, simulated_log

TYPICAL = {"initial": 0.4, "learn": 0.1, "guess": 0.3, "slip": 0.2}  # the last three are the paper's worked example
LOG_SECONDS, TIME_SD = 2.5, 0.6  # of a right answer by a student who knows the skill
ERROR_DELAY = 0.5  # in those SDs, whatever the state


class Sample(NamedTuple):
    """One draw from a world: two logs of different students on the same skills, and the truth behind them.

    Attributes:
        train: The answers to fit to.
        test: The held-out answers.
        known: For each held-out answer, whether the student knew the skill.
        skills: Each skill's true parameters.
    """

    train: Log
    test: Log
    known: np.ndarray
    skills: pd.DataFrame


@dataclass(frozen=True)
class World:
    """How simulated students learn, answer, take their time and ask for help.

    With the default `slower` and `asks`, time and help depend on the outcome and tell nothing more about the state.

    Args:
        practice: The mean number of answers that a student gives on a skill, whatever they know.
        slower: How much longer a student takes who does not know the skill, in SDs of log time.
        asks: The chance that an error is a help request, if the skill is known and if it is not.
        spread: The SD across skills of the log-odds of guess, and of slip.
        students: How many to train on. As many again are held out.
        skills: How many each student practises.

    Example:
        >>> sample = World(practice=7, students=10, skills=3).draw()
        >>> len(sample.test.students), len(sample.known) == len(sample.test)
        (10, True)
    """

    practice: float
    slower: float = 0.0
    asks: tuple[float, float] = (0.3, 0.3)
    spread: float = 0.3
    students: int = 60
    skills: int = 15

    def __post_init__(self) -> None:
        check_number("practice", self.practice, 1, 1000)
        check_number("slower", self.slower, -10, 10)
        check_number("spread", self.spread, 0, 3)
        check_number("students", self.students, 2, 1e5, whole=True)
        check_number("skills", self.skills, 1, 1e4, whole=True)
        for chance in self.asks:
            check_number("Each chance in asks", chance, 0, 1)

    @property
    def has_context(self) -> bool:
        """Whether time or help tells anything of the state, given the outcome."""
        return self.slower != 0 or self.asks[0] != self.asks[1]

    def draw(self, seed: int = 0, replicate: int = 0) -> Sample:
        """Draw new skills and new students. Worlds that differ only in context get the same states and outcomes.

        Args:
            seed: For all that is random.
            replicate: Which of that seed's independent draws.

        Returns:
            The logs, marked as simulated, and the truth.
        """
        rng = random(seed, "known truth", replicate)
        # An easy skill tends to be known sooner, guessed more and slipped less: half of each variance is its ease.
        ease, own = rng.normal(size=(self.skills, 1)), rng.normal(size=(self.skills, 4))
        shifts = (ease + own) / np.sqrt(2) * [1.0, 0.5, self.spread, -self.spread]
        values = expit(logit(list(TYPICAL.values())) + shifts)
        skills = pd.DataFrame(values, numbered("skill", self.skills), list(TYPICAL))
        (train, _), (test, known) = self._students(rng, values), self._students(rng, values)
        return Sample(train, test, known, skills)

    def _students(self, rng: np.random.Generator, skills: np.ndarray) -> tuple[Log, np.ndarray]:
        initial, learn, guess, slip = skills.T
        pairs = self.students * self.skills
        pair, place = opportunities(1 + rng.poisson(self.practice - 1, pairs))
        student, skill = np.divmod(pair, self.skills)

        unlearned = rng.random(pairs) >= np.tile(initial, self.students)
        known = place >= (unlearned * rng.geometric(np.tile(learn, self.students)))[pair]
        correct = rng.random(len(pair)) < np.where(known, 1 - slip[skill], guess[skill])

        asked = ~correct & (rng.random(len(pair)) < np.where(known, *self.asks))
        delay = rng.normal(ERROR_DELAY * ~correct + self.slower * ~known)
        columns = {"duration": np.exp(LOG_SECONDS + TIME_SD * delay), "help": asked.astype(np.float32)}
        return simulated_log("known truth", student, skill, correct, **columns), known

    def oracle(self, log: Log, skills: pd.DataFrame, context: bool = True) -> pd.DataFrame:
        """Trace with the true model. It never sees a state, and no estimate from the same evidence can expect to win.

        Args:
            log: Answers drawn from this world.
            skills: Their skills' true parameters.
            context: Whether to use the time and help of earlier answers, or only their outcomes.

        Returns:
            `known_before` and `p_correct` for each answer.
        """
        initial, learn, guess, slip = skills.loc[log.skills].to_numpy()[log.codes("skill")].T
        right = log.correct == 1
        if_known, if_unknown = np.where(right, 1 - slip, slip), np.where(right, guess, 1 - guess)
        if context and self.has_context:  # factors that cancel would still break ties, by rounding
            delay = (np.log(log.numbers("duration")) - LOG_SECONDS) / TIME_SD - ERROR_DELAY * ~right
            asked = log.numbers("help") > 0
            help_known, help_unknown = (np.where(right, 1, np.where(asked, p, 1 - p)) for p in self.asks)
            if_known = if_known * help_known * np.exp(-(delay**2) / 2)
            if_unknown = if_unknown * help_unknown * np.exp(-((delay - self.slower) ** 2) / 2)

        # Only the ratio of the two matters to Bayes' rule, and a guess and slip both equal to this have that ratio.
        misleading = np.where(right, if_unknown, if_known) / (if_known + if_unknown)
        known, unknown = Traced(log, [initial, learn, misleading, misleading, 0.0]).before()
        return pd.DataFrame({"known_before": known, "p_correct": known * (1 - slip) + unknown * guess})
