import numpy as np
import pytest

import ktlib as kt
from ktlib.simulate import GENERATORS, READINGS, Generator

# P(right) at the first three answers, from the appendix. With X ~ Beta(2, 2), E[X] = 0.5 and E[X^2] = 0.3.
UNLEARNED = np.array([1, 0.5, 0.3, 0.2])  # the chance of still being in a state after 0 to 3 transitions


def two(unlearned):
    return 0.84 - 0.68 * unlearned * UNLEARNED


THREE = np.array([[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0.15, 0.375, 0.475]]) @ [0.11, 0.55, 0.925]
EXPECTED = {
    "two states": two(2 / 3),
    "three states": THREE,
    "failure sequences": 0.96 * two(1 / 3) + 0.04 * 0.02,
    "two states, learning first": two(2 / 3)[1:],
    "three states, learning first": THREE[1:],
    "failure sequences, learning first": 0.96 * two(1 / 3)[1:] + 0.04 * 0.02,
    "two states, Beta(1, 2) on unlearned": two(1 / 3),
    "failure sequences, Beta(1, 2) on learned": 0.96 * two(2 / 3) + 0.04 * 0.02,
    "failure sequences, right with 0.2": 0.96 * two(1 / 3) + 0.04 * 0.2,
}


@pytest.mark.parametrize("name", GENERATORS | READINGS)
def test_learning_curves_match_the_appendix(name):
    log = Generator(**vars((GENERATORS | READINGS)[name]) | {"students": 40_000, "skills": 10_000}).draw()
    curve = log.frame["correct"].groupby(kt.history_features(log)["T"]).mean()
    np.testing.assert_allclose(curve[: len(EXPECTED[name][:3])], EXPECTED[name][:3], atol=0.006)


def test_sizes_match_the_appendix():
    log = Generator("two states", students=30_000).draw()
    lengths = log.frame.groupby(["student", "skill"]).size()
    skills_each = lengths.groupby("student").size()
    assert skills_each.sum() / 30_000 == pytest.approx(5, abs=0.04) and len(skills_each) / 30_000 == pytest.approx(
        1 - np.exp(-5), abs=0.002
    )
    assert (lengths.min(), lengths.mean(), lengths.var()) == pytest.approx((2, 8.003, 7.96), rel=0.015)
    assert lengths.groupby("skill").size().std() < 70  # skills are drawn evenly


def test_the_chance_of_a_right_answer_in_a_failure_sequence_is_a_setting():
    low, high = (Generator("failure sequences", students=20_000, right_while_failing=p).draw().correct for p in (0, 1))
    assert (high - low).mean() == pytest.approx(0.08 * 0.5, abs=0.008)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("skill builder", (187_309, 4138, 54)),
        ("Middle School", (171_987, 232, 253)),
        ("Algebra", (136_408, 59, 88)),
        ("Geometry", (32_997, 88, 144)),
    ],
)
def test_stand_ins_have_the_papers_sizes_and_say_that_they_are_simulated(name, sizes):
    log = kt.simulate.stand_ins.stand_in(name)
    assert (len(log), len(log.students), len(log.skills)) == sizes and "simulated" in log.name


def test_the_skill_builder_stops_after_a_streak():
    runs = kt.simulate.skill_builder(scale=0.1).frame.groupby(["student", "skill"])["correct"]
    texts = runs.agg(lambda run: "".join(map(str, run)))
    assert not texts.str[:-1].str.contains("11111").any() and texts.str.endswith("111").mean() > 0.4
