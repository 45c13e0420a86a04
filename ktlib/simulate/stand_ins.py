"""Stand-ins with the size and shape of the papers' logs. They are no evidence about real students.

No model in this book is true of them. Knowledge is on or off, as in BKT; but students differ in ability,
items differ in difficulty, and both shift the chance of a right answer, as in the logistic models. The
settings were chosen to resemble the papers' descriptions of their data, and for nothing else.
"""

from typing import NamedTuple

import numpy as np

from ktlib.checks import check_choice, check_number
from ktlib.logs.frames import labelled
from ktlib.logs.log import Log
from ktlib.seeds import random
from ktlib.simulate.assemble import numbered, opportunities, simulated_log

# Students, skills and problem steps, from the second paper's Table 1; then the share of skills that a student meets.
TUTORS = {
    "Middle School": (232, 253, 171_987, 0.3),
    "Algebra": (59, 88, 136_408, 0.8),
    "Geometry": (88, 144, 32_997, 0.35),
}
ITEMS_PER_SKILL = 40


class _Practice(NamedTuple):
    """A row per answer, by student and skill."""

    pair: np.ndarray
    t: np.ndarray
    item: np.ndarray
    known: np.ndarray
    correct: np.ndarray


def skill_builder(seed: int = 0, scale: float = 1.0) -> Log:
    """Like the first paper's log: each skill is practised until 3 or 5 are right in a row, or the student quits.

    Args:
        seed: For all that is random.
        scale: The number of students, relative to the paper's.

    Returns:
        A log with items, marked as simulated.

    Example:
        >>> import ktlib as kt
        >>> len(kt.simulate.skill_builder(scale=0.01).students)
        41
    """
    check_number("scale", scale, 0.01, 100)
    rng, students, skills = random(seed, "skill builder"), round(4138 * scale), 54
    skills_each = np.clip(np.rint(rng.lognormal(1.45, 1.25, students)), 1, skills).astype(int)
    student, skill = _meetings(rng, skills_each, rng.normal(0, 1, skills))
    patience = np.minimum(np.ceil(rng.lognormal(2.7, 1.4, len(skill))), 150).astype(int)
    practice = _practise(rng, student, skill, patience)

    position = np.arange(len(practice.t))
    last_break = np.maximum.accumulate(np.where(~practice.correct, position, position - practice.t - 1))
    passed = position - last_break >= rng.choice([3, 5], skills, p=[0.6, 0.4])[skill][practice.pair]
    stop = patience.copy()
    np.minimum.at(stop, practice.pair[passed], practice.t[passed] + 1)
    practice = _Practice(*(column[practice.t < stop[practice.pair]] for column in practice))
    rows = _term(rng, student, practice, stop, 0.002, round(187_309 * scale))
    return _log("skill builder", student, skill, practice, rows)


def tutor(name: str, seed: int = 0, scale: float = 1.0) -> Log:
    """Like one of the second paper's tutors, with times, hints and retries. Practice goes on past mastery.

    Args:
        name: "Middle School", "Algebra" or "Geometry".
        seed: For all that is random.
        scale: The number of students, relative to the paper's.

    Returns:
        A log of at least 20 students, marked as simulated.

    Example:
        >>> import ktlib as kt
        >>> kt.simulate.tutor("Geometry", scale=0.1).has("hints")
        True
    """
    check_choice("tutor", name, list(TUTORS))
    check_number("scale", scale, 0.01, 100)
    students, skills, steps, share = TUTORS[name]
    steps = round(steps * max(round(students * scale), 20) / students)
    rng, students = random(seed, name), max(round(students * scale), 20)
    skills_each = np.ceil(skills * rng.beta(6 * share, 6 * (1 - share), students)).astype(int)
    student, skill = _meetings(rng, skills_each, rng.normal(0, 0.7, skills))
    demand = rng.lognormal(0, 0.9, skills)[skill] * rng.lognormal(0, 0.5, len(skill))
    lengths = np.ceil(demand * 1.05 * steps / demand.sum()).astype(int)
    practice = _practise(rng, student, skill, lengths)

    size, known, wrong = len(practice.t), practice.known, ~practice.correct
    asked = wrong & (rng.random(size) < np.where(known, 0.05, 0.3))
    pace = rng.normal(0, 0.3, students)[student] + rng.normal(2.2, 0.5, skills)[skill]
    columns = {
        "duration": np.round(rng.lognormal(pace[practice.pair] + 0.5 * ~known - 0.1 * np.log1p(practice.t), 0.7), 1),
        "hints": (asked + wrong * rng.poisson(np.where(known, 0.2, 1.5))).astype(float),
        "retries": ((wrong & ~asked) + wrong * rng.poisson(np.where(known, 0.3, 2))).astype(float),
        "help": asked.astype(np.float32),
        "widget": labelled(rng.integers(3, size=skills)[skill][practice.pair], ["menu", "number", "text"]),
    }
    rows = _term(rng, student, practice, lengths, 0.1, steps)
    return _log(name, student, skill, practice, rows, **{key: column[rows] for key, column in columns.items()})


def stand_in(name: str, seed: int = 0, students: int | None = None) -> Log:
    """The skill builder or a tutor by name, in any case, with about so many students."""
    if name.lower() == "skill builder":
        return skill_builder(seed, max(students / 4138, 0.01) if students else 1)
    check_choice("tutor", name.title(), list(TUTORS))
    return tutor(name.title(), seed, max(students / TUTORS[name.title()][0], 0.01) if students else 1)


def _meetings(
    rng: np.random.Generator, skills_each: np.ndarray, popularity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The student and skill of each pair. Popular skills are met more often."""
    ranked = np.argsort(-popularity - rng.gumbel(size=(len(skills_each), len(popularity))))
    student, choice = opportunities(skills_each)
    return student, ranked[student, choice]


def _practise(rng: np.random.Generator, student: np.ndarray, skill: np.ndarray, lengths: np.ndarray) -> _Practice:
    skills = skill.max() + 1
    ability, ease = rng.normal(0, 1, student.max() + 1)[student], rng.normal(0, 1, skills)[skill]

    def log_odds(mean: float, by_ease: float, by_ability: float) -> np.ndarray:
        return rng.normal(mean, 0.5, skills)[skill] + by_ease * ease + by_ability * ability

    def chance(log_odds: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-log_odds))

    unlearned = rng.random(len(skill)) > chance(log_odds(0.3, 1.0, 0.9))
    learned_at = unlearned * rng.geometric(chance(log_odds(-1.9, 0.4, 0.5)))
    pair, t = opportunities(lengths)
    item = skill[pair] * ITEMS_PER_SKILL + rng.integers(ITEMS_PER_SKILL, size=len(t))
    known = t >= learned_at[pair]
    right = np.where(known, log_odds(1.9, 0.3, 0.4)[pair], log_odds(-1.1, 0.4, 0.3)[pair])
    right += rng.normal(0, 0.6, skills * ITEMS_PER_SKILL)[item]
    return _Practice(pair, t, item, known, rng.random(len(t)) < chance(right))


def _term(
    rng: np.random.Generator,
    student: np.ndarray,
    practice: _Practice,
    lengths: np.ndarray,
    span: float,
    size: int,
) -> np.ndarray:
    """The rows in time order. Work on a skill takes `span` of the term, which ends after `size` answers."""
    start = rng.random(len(student)) * np.append(False, student[1:] == student[:-1])
    time = start[practice.pair] + span * practice.t / lengths[practice.pair]
    rows = np.argsort(time, kind="stable")[:size]
    return rows[np.argsort(student[practice.pair[rows]], kind="stable")]


def _log(
    name: str,
    student: np.ndarray,
    skill: np.ndarray,
    practice: _Practice,
    rows: np.ndarray,
    **columns: object,
) -> Log:
    pair, item = practice.pair[rows], labelled(practice.item[rows], numbered("item", practice.item.max() + 1))
    return simulated_log(name, student[pair], skill[pair], practice.correct[rows], item=item, **columns)
