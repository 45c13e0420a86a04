"""Models that are not ktlib's own."""

import threading

import numpy as np
import pandas as pd
import pytest

import ktlib as kt
from tests.simulated import bkt_rows, sequences


class SkillMeans:
    """Keeps what it learns, as scikit-learn's estimators do. `wrap` turns a Series into what `predict` returns."""

    def __init__(self, wrap=lambda p: {"p_correct": p.to_numpy()}):
        self.wrap, self.trained_on = wrap, []

    def fit(self, log):
        self.trained_on.append(log.frame.astype({"skill": "str"}))
        return self

    def predict(self, log):
        means = pd.concat(self.trained_on).groupby("skill")["correct"].mean()
        return self.wrap(log.frame["skill"].astype("str").map(means).fillna(0.5))


@pytest.fixture(scope="module")
def log():
    return kt.read_log(pd.concat([bkt_rows(students=20, skills=3), sequences("101", skill="rare")]))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda p: {"p_correct": p.tolist()},
        lambda p: p.to_frame("p_correct"),
        lambda p: {"p_correct": p.sample(frac=1, random_state=0)},
        lambda p: p.sort_values().to_frame("p_correct"),
    ],
    ids=["list", "table", "shuffled series", "sorted table"],
)
def test_each_fold_fits_its_own_copy_and_predictions_keep_their_rows(log, wrap):
    model = SkillMeans(wrap)
    scores = kt.cross_validate({"mine": model}, log, folds=3)
    assert model.trained_on == []
    for number in range(3):
        test = scores.fold == number
        by_hand = SkillMeans().fit(log.subset(~test)).predict(log.subset(test))["p_correct"]
        np.testing.assert_array_equal(scores.p_correct["mine"][test], by_hand)


def test_a_model_of_ones_own_stands_beside_bkt(log):
    certain = SkillMeans(lambda p: {"p_correct": p > 0.5})
    scores = kt.compare(log, {"BKT": kt.BKT(), "mine": SkillMeans(), "certain": certain}).scores
    summary = scores.summary()
    assert summary["new_skill"].tolist() == [3, 3, 3] and summary["converged"].all()
    assert len(scores.predictions) == 3 * len(log)
    assert np.isfinite(scores.differences()[["difference", "low", "high"]]).all(axis=None)
    assert list(kt.cross_validate(SkillMeans(), log).p_correct) == ["SkillMeans"]


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda p: p.to_numpy(), 'a dict that has "p_correct"'),
        (lambda p: {"p": p}, 'a dict that has "p_correct"'),
        (lambda p: {"p_correct": p[1:]}, "one value for each"),
        (lambda p: {"p_correct": 0.5}, "one value for each"),
        (lambda p: {"p_correct": np.c_[1 - p, p]}, "one value for each"),
        (lambda p: {"p_correct": p.mask(p.index == 0)}, "from 0 to 1, but 1 of .* is nan"),
        (lambda p: {"p_correct": p + 1}, "from 0 to 1"),
        (lambda p: {"p_correct": -p}, "from 0 to 1"),
        (lambda p: {"p_correct": ["high"] * len(p)}, "must hold numbers"),
        (lambda p: {"p_correct": p.set_axis(p.index + 1)}, "index of log.frame"),
    ],
)
def test_bad_predictions_name_the_model_and_the_fault(log, wrap, message):
    with pytest.raises(kt.LogError, match=f"'mine'.*{message}"):
        kt.cross_validate({"mine": SkillMeans(wrap)}, log)


def test_things_that_are_not_models_are_refused(log):
    class Forgetful(SkillMeans):
        def fit(self, log):
            super().fit(log)

    for models in ({}, [kt.BKT()], {"BKT": kt.BKT}, "bkt"):
        with pytest.raises(kt.LogError, match="Give models by name"):
            kt.compare(log, models)
    with pytest.raises(kt.LogError, match="such as self"):
        kt.cross_validate(Forgetful(), log)
    with pytest.raises(kt.LogError, match="cannot be copied"):
        kt.cross_validate(SkillMeans(threading.Lock()), log)
