import numpy as np
import pytest

import ktlib as kt
from tests.every_model import fitted
from tests.simulated import sequences

KNOWN = {"initial": 0.3, "learn": 0.2, "guess": 0.2, "slip": 0.1}


def test_state_gives_mastery_at_a_threshold():
    tracker = kt.BKT(fixed=KNOWN).fit(kt.read_log(sequences("01"))).tracker()
    tracker.update("s01", "a", correct=True)
    state = tracker.state(threshold=0.7).iloc[0]
    assert (state["answers"], state["mastered"]) == (1, True) and state["known"] == pytest.approx(0.7268, abs=1e-4)
    assert not tracker.state()["mastered"].item()


def test_each_single_skill_is_tracked():
    tracker = fitted("bkt, q-matrix").tracker()
    tracker.update(7, ["k2", "k0"], 1)
    tracker.update(" 7", "k0", 0)
    assert tracker.state()[["student", "skill", "answers"]].to_numpy().tolist() == [["7", "k0", 2], ["7", "k2", 1]]


@pytest.mark.parametrize("name", ["bkt", "rpfa", "item-rpfa", "contextual"])
def test_state_does_not_grow_and_predicting_leaves_none(name):
    tracker, sizes = fitted(name).tracker(), []
    tracker.predict("s01", "k0", item="i0")
    assert tracker.state().empty
    for answer in range(200):
        tracker.update("s01", "k0", answer % 2, item="i0", duration=3, hints=0, retries=0, widget="menu")
        sizes.append(sum(map(len, tracker._states.values())))
    assert len(set(sizes)) == 1


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("bkt", {"correct": 0.5}, "correct must be"),
        ("bkt", {"correct": "yes"}, "correct must be"),
        ("bkt", {"student": " "}, "student is blank"),
        ("bkt", {"skill": None}, "skill is blank"),
        ("item-rpfa", {}, "needs item="),
        ("contextual", {"item": 1, "widget": "menu", "hints": 0, "retries": 0}, "needs duration="),
        ("contextual", {"item": 1, "widget": "menu", "hints": 0, "retries": 0, "duration": -1}, "duration cannot"),
    ],
)
def test_a_bad_update_is_refused_and_changes_nothing(name, change, message):
    tracker = fitted(name).tracker()
    with pytest.raises(kt.LogError, match=message):
        tracker.update(**{"student": "s01", "skill": "k0", "correct": np.True_} | change)
    assert tracker.state().empty
