"""The three generators of the first paper's appendix."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ktlib.checks import check_choice, check_number
from ktlib.logs.log import Log
from ktlib.seeds import random
from ktlib.simulate.assemble import opportunities, simulated_log


@dataclass(frozen=True)
class Generator:
    """One of the first paper's generators: as printed, unless a setting says otherwise.

    `GENERATORS` holds the three as printed, and `READINGS` the other ways to read the appendix, each by its name.

    Args:
        kind: "two states" (which is BKT), "three states" or "failure sequences".
        students: How many to draw. Each meets about 5 skills, and a few meet none.
        skills: How many there are to meet.
        learn_first: Make one transition before the first answer. The appendix calls the initial state Z1
            for two states, but Z0 for the others. As printed, it governs the first answer in all three.
        swap_initial: Give the probability drawn for one initial state to the other. The appendix puts
            Beta(1, 2) on the learned state for two states, but on the unlearned one for failure sequences.
        right_while_failing: P(right) in a failure sequence: 0.02 in the text, and 0.2 in the appendix.

    Example:
        >>> import ktlib as kt
        >>> kt.simulate.Generator("three states") == kt.simulate.GENERATORS["three states"]
        True
    """

    kind: Literal["two states", "three states", "failure sequences"]
    students: int = 3500
    skills: int = 50
    learn_first: bool = False
    swap_initial: bool = False
    right_while_failing: float = 0.02

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("two states", "three states", "failure sequences"))
        check_number("students", self.students, 5, 1e7, whole=True)
        check_number("skills", self.skills, 1, 1e4, whole=True)
        check_number("right_while_failing", self.right_while_failing, 0, 1)

    def draw(self, seed: int = 0, replicate: int = 0) -> Log:
        """One data set. The readings of one kind share their random numbers.

        Args:
            seed: For all that is random.
            replicate: Which of that seed's independent data sets to draw.

        Returns:
            A log, marked as simulated.

        Example:
            >>> import ktlib as kt
            >>> len(kt.simulate.Generator("two states", students=100, skills=3).draw(seed=1).skills)
            3
        """
        return simulated_log(self.kind, *self._answers(seed, replicate)[:3])

    def still_learning(self, seed: int = 0, replicate: int = 0) -> np.ndarray:
        """The hidden truth behind `draw`: which answers came before the student reached the last state.

        Args:
            seed: As for `draw`.
            replicate: As for `draw`.

        Returns:
            True or False for each row of that log.

        Example:
            >>> import ktlib as kt
            >>> generator = kt.simulate.Generator("two states", students=100, skills=3)
            >>> bool(generator.draw().correct[generator.still_learning()].mean() < 0.3)
            True
        """
        return self._answers(seed, replicate)[3]

    def _answers(self, seed: int, replicate: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each answer's student, skill and outcome, and whether it came before the last state."""
        rng = random(seed, self.kind, replicate)
        skills_each = np.minimum(rng.poisson(5, self.students), self.skills)
        student, choice = opportunities(skills_each)
        skill = _distinct(rng, self.students, skills_each.max(), self.skills)[student, choice]
        pair, t = opportunities(np.maximum(rng.poisson(8, len(student)), 2))

        def by_skill(low: float, high: float) -> np.ndarray:
            return rng.uniform(low, high, self.skills)[skill]

        def wait() -> np.ndarray:
            return rng.geometric(rng.beta(2, 2, self.skills)[skill])

        three = self.kind == "three states"
        drawn = rng.random(len(skill)) < rng.beta(2 if three else 1, 2, self.skills)[skill]
        unlearned = drawn ^ (self.kind == "two states") ^ self.swap_initial
        learned_at = unlearned * wait()  # the number of transitions before the student leaves the first state
        fluent_at = learned_at + wait() if three else learned_at
        if three:
            right = np.array([by_skill(0.02, 0.2), by_skill(0.4, 0.7), by_skill(0.85, 1)])
        else:
            right = np.array([by_skill(0.02, 0.3), by_skill(0.7, 0.98)])[[0, 1, 1]]
        if self.kind == "failure sequences":
            failing = (rng.random(self.students) < 0.08)[student] & (rng.random(len(skill)) < by_skill(0, 1))
            right[:, failing] = self.right_while_failing
        t = t + self.learn_first
        state = (t >= learned_at[pair]).astype(int) + (t >= fluent_at[pair])
        return student[pair], skill[pair], rng.random(len(pair)) < right[state, pair], state < 2


def _distinct(rng: np.random.Generator, rows: int, size: int, choices: int) -> np.ndarray:
    """For each row, `size` draws without replacement. Each draw counts past those already taken."""
    drawn = np.empty((rows, size), int)
    for k in range(size):
        drawn[:, k] = rng.integers(choices - k, size=rows)
        for taken in np.sort(drawn[:, :k]).T:
            drawn[:, k] += drawn[:, k] >= taken
    return drawn


GENERATORS = {kind: Generator(kind) for kind in ("two states", "three states", "failure sequences")}
READINGS = {
    **{f"{kind}, learning first": replace(printed, learn_first=True) for kind, printed in GENERATORS.items()},
    "two states, Beta(1, 2) on unlearned": Generator("two states", swap_initial=True),
    "failure sequences, Beta(1, 2) on learned": Generator("failure sequences", swap_initial=True),
    "failure sequences, right with 0.2": Generator("failure sequences", right_while_failing=0.2),
}
