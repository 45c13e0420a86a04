import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ktlib as kt
from ktlib.features.context import Context
from ktlib.features.difficulty import expected_by_item
from ktlib.features.tree import prefix_tree
from tests.simulated import rich_rows, sequences

TWICE = [0, 1, 1, 1, 0, 0, 1, 1, 1]


def test_the_papers_student_who_slips_twice():
    assert kt.along(TWICE, 0.7)["R"].tolist() == pytest.approx(
        [0, 0, 0.3606, 0.5780, 0.7160, 0.4880, 0.3355, 0.5406, 0.6812, 0.7782], abs=1e-4
    )
    assert kt.along(TWICE, 0.2)["S"][[5, 6]].tolist() == pytest.approx([1.24, 0.248])


@given(decay=st.floats(0, 1), ghosts=st.integers(0, 4))
def test_features_match_the_papers_sums(decay, ghosts):
    log = kt.read_log(rich_rows(students=3))
    found = kt.history_features(log, decay, 0.3, ghosts).to_numpy()
    for _, run in log.frame.groupby(["student", "skill"])["correct"]:
        for t, row in enumerate(run.index):
            earlier, ages = run.to_numpy()[:t], np.arange(t)[::-1]
            s, weight = earlier @ decay**ages, sum(decay**age for age in range(t + ghosts))
            assert found[row] == pytest.approx([t, s, (1 - earlier) @ 0.3**ages, s / weight if weight else 0])


@given(answers=st.lists(st.integers(0, 1), min_size=1, max_size=8), decay=st.floats(0, 1), ghosts=st.integers(0, 4))
def test_ghosts_in_f_are_failures_before_the_first_answer(answers, decay, ghosts):
    counts = [0.0]
    for correct in [0] * ghosts + answers:
        counts.append(decay * counts[-1] + 1 - correct)
    found = kt.along(answers, decay, failure_ghosts=ghosts)
    assert found["F"].tolist() == pytest.approx(counts[ghosts:])
    assert found.drop(columns="F").equals(kt.along(answers, decay).drop(columns="F"))
    features = kt.history_features(kt.simulate.one_student(answers), 0.7, decay, failure_ghosts=ghosts)
    assert features["F"].tolist() == pytest.approx(counts[ghosts:-1])


def test_ghosts_change_pfa_only_if_its_failures_decay():
    log = kt.simulate.Generator("two states", 300, 3).draw()
    classic, decayed = (
        [kt.PFA(1, decay, effects="fixed", failure_ghosts=n).fit(log).loglik for n in (0, 3)] for decay in (1, 0.5)
    )
    assert classic[0] == pytest.approx(classic[1]) and abs(decayed[0] - decayed[1]) > 1


@given(st.lists(st.text("01", min_size=1, max_size=6), min_size=1, max_size=30))
def test_the_tree_has_one_node_for_each_distinct_beginning(answers):
    tree, spelt = prefix_tree(kt.read_log(sequences(*answers))), []
    for parent, correct in zip(tree.parent, tree.correct, strict=True):
        spelt.append((spelt[parent] if parent >= 0 else "") + str(correct))
    beginnings = [text[:end] for text in answers for end in range(1, len(text) + 1)]
    assert [spelt[node] for node in tree.node] == beginnings and len(spelt) == len(set(beginnings))
    assert tree.times.tolist() == [beginnings.count(text) for text in spelt]


def test_context_features_match_rolling_windows():
    log = kt.read_log(rich_rows(students=10).assign(skill="a"))
    context, rows = Context.of(log, whole_step=True), log.frame
    found = dict(zip(context.all_names, context.features(log).T, strict=True))
    error, time = 1 - rows["correct"], np.log1p(rows["duration"])
    helped, z = error * (rows["hints"] > 0), ((time - time.mean()) / time.std()).fillna(0)

    def window(values, size, lag=1):
        return values.groupby(rows["student"]).transform(lambda run: run.shift(lag).rolling(size, 1).sum()).fillna(0)

    earlier = rows.groupby("student").cumcount()
    expected = {
        "log opportunities": np.log1p(earlier),
        "share of errors": window(error, 99) / earlier.clip(1),
        "errors in last 5": window(error, 5),
        "share with help": window(helped, 99) / earlier.clip(1),
        "help in last 8": window(helped, 8),
        "log retries per step": np.log1p(window(rows["retries"], 99) / earlier.clip(1)),
        "log time on skill": np.log1p(window(rows["duration"], 99)),
        "same step in last 5": sum(rows["item"] == rows.groupby("student")["item"].shift(k) for k in range(1, 6)),
        "help request": helped,
        "log retries": np.log1p(rows["retries"]),
        "time in SDs": z,
        "time in SDs, last 3": window(z, 3, 0),
        "time in SDs, last 5": window(z, 5, 0),
        "widget menu": rows["widget"] == "menu",
        "widget text": rows["widget"] == "text",
    }
    assert set(found) == set(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values.astype(float), atol=1e-9, err_msg=name)


def test_an_items_expected_share_leaves_the_student_out():
    rows = sequences(*["1"] * 30, "000000").assign(item="only")
    shares, others = expected_by_item(kt.read_log(rows))
    assert others[-1] > shares["only"] > others[0]
