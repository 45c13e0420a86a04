"""Features of a user's own. The tests of leaks and tracking cover them through `tests/every_model.py`."""

import numpy as np
import pytest

import ktlib as kt
from ktlib.features.context import EARLIER, Context
from ktlib.features.protocol import read_columns
from tests.every_model import KEEP, Streak
from tests.simulated import rich_rows

LOG = kt.read_log(rich_rows(), keep=KEEP)


def feature(**parts):
    return type("Mine", (Streak,), parts)()


@pytest.mark.parametrize("effects", ["mixed", "fixed", "penalised"])
@pytest.mark.parametrize("over", ["skill", "item", "student"])
def test_a_users_count_of_successes_is_the_built_in_one(effects, over):
    mine = feature(over=over, update=lambda self, state, answer: 0.5 * state + answer["correct"])
    own, built_in = (kt.Logistic([term], effects=effects).fit(LOG) for term in (mine, kt.Term("S", 0.5, over=over)))
    assert own.loglik == pytest.approx(built_in.loglik)
    np.testing.assert_allclose(own.predict(LOG)["p_correct"], built_in.predict(LOG)["p_correct"], rtol=1e-6)


@pytest.mark.parametrize("term", [*(kt.Term(kind, 0.6) for kind in "TSFR"), kt.Term("F", log=True)], ids=repr)
def test_the_compiled_loop_is_the_plain_one(term):
    parent, columns = LOG.sequences.previous, read_columns(LOG, [])
    np.testing.assert_allclose(term.values(parent, columns), kt.Feature.values(term, parent, columns))


def test_the_contextual_features_follow_the_protocol():
    log = kt.read_log(rich_rows(students=1).assign(skill="a").fillna({"item": ""}))
    context = Context.of(log)
    state = context.start
    for answer, expected in zip(log.frame.to_dict("records"), context.features(log), strict=True):
        answer["item"] = answer["item"] if isinstance(answer["item"], str) else ""
        assert context.read(state, {"item": answer["item"]}) == pytest.approx(expected[: len(EARLIER)])
        state = context.update(state, answer)


def test_read_is_given_only_the_columns_in_before():
    asked = set()
    mine = feature(before=("item",), after=("hints",), read=lambda self, state, question: asked.update(question) or 1)
    fit = kt.Logistic([mine, kt.Term("column", column="lag")]).fit(LOG)
    fit.tracker(LOG).predict("new", "k0", item="i0", lag=1, hints=3)
    assert asked == {"item"}


def test_a_model_with_a_users_feature_is_cross_validated():
    summary = kt.cross_validate({"streak": kt.Logistic([Streak()]), "none": kt.Logistic([])}, LOG, folds=3).summary()
    assert summary["log_loss"].idxmin() == "streak"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"before": ("correct",)}, "gives the outcome away"),
        ({"before": ("duration",)}, "gives the outcome away"),
        ({"before": ("copy",)}, "gives the outcome away"),
        ({"before": "item"}, "list columns"),
        ({"after": ("colour",)}, "needs a column 'colour'"),
        ({"after": ("p_item",)}, "penalised"),
        ({"over": "class"}, "over cannot be"),
        ({"start": []}, "Use numbers and tuples"),
        ({"update": lambda self, state, answer: [1]}, "Use numbers and tuples"),
        ({"update": lambda self, state, answer: None}, "finite number"),
        ({"name": "intercept"}, "name of its own"),
    ],
)
def test_a_faulty_feature_gets_a_clear_error(parts, message):
    with pytest.raises(kt.LogError, match=message):
        kt.Logistic([feature(**parts)]).fit(LOG.assign(copy=LOG.correct))


def test_the_class_is_not_taken_for_a_feature():
    with pytest.raises(kt.LogError, match=r"MyFeature\(\)"):
        kt.Logistic([Streak])
