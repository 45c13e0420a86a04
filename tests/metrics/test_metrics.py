import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ktlib as kt
from ktlib import metrics
from ktlib.metrics.ranking import weighted_auc
from tests.simulated import sequences

scored = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5), st.integers(0, 2)), min_size=1, max_size=40)


def by_pairs(correct, score):
    wins = [(a > b) + (a == b) / 2 for a in score[correct == 1] for b in score[correct == 0]]
    return np.mean(wins) if wins else np.nan


@given(scored)
def test_auc_and_a_prime_match_counting_pairs(rows):
    correct, score, student = np.array(rows).T
    assert metrics.auc(correct, score) == pytest.approx(by_pairs(correct, score), nan_ok=True)
    expected = [by_pairs(correct[student == one], score[student == one]) for one in np.unique(student)]
    assert metrics.a_prime(correct, score, student)["a_prime"].tolist() == pytest.approx(expected, nan_ok=True)
    times = np.array([2, 0, 3])
    repeated = by_pairs(correct.repeat(times[student]), score.repeat(times[student]))
    assert weighted_auc(correct, score, student, times[:, None] * 1.0)[0] == pytest.approx(repeated, nan_ok=True)


def test_losses_by_hand():
    correct, p = [1, 0, 1, 0], [0.9, 0.2, 0.5, 0.5]
    assert metrics.zero_one_loss(correct, p) == 0.5  # 0.5 loses either way
    assert metrics.l1_loss(correct, p) == pytest.approx(0.325)
    assert metrics.brier(correct, p) == pytest.approx(0.1375) == metrics.rmse(correct, p) ** 2
    assert metrics.log_loss(correct, p) == pytest.approx(-np.log(0.9 * 0.8 * 0.25) / 4)
    assert (metrics.aic(-10, 3), metrics.bic(-10, 3, 100)) == pytest.approx((26, 33.8155), abs=1e-4)


def test_the_tests_on_a_prime():
    assert metrics.standard_error(0.75, 30, 20) == pytest.approx(0.068335, abs=1e-6)
    one = pd.DataFrame({"a_prime": [0.8, 1, 1, np.nan], "se": [0.03, 0, 0, np.nan]})
    other = pd.DataFrame({"a_prime": [0.7, 1, 0, np.nan], "se": [0.04, 0, 0, np.nan]})
    z = metrics.z_scores(one, other)
    assert z.tolist() == pytest.approx([2, 0, np.nan, np.nan], nan_ok=True) and metrics.stouffer(z) == pytest.approx(
        2**0.5
    )


@pytest.mark.parametrize(("correct", "p"), [([1], [0.5, 0.5]), ([2], [0.5]), ([1], [np.nan]), ([1], [1.5]), ([], [])])
def test_bad_predictions_are_refused(correct, p):
    with pytest.raises(kt.LogError):
        metrics.log_loss(correct, p)


def test_folds_from_a_column_must_keep_students_whole():
    rows = sequences("01", "10", "11")
    assert metrics.student_folds(kt.read_log(rows.assign(part=list("aabbaa")), keep="part"), "part").tolist() == [
        0,
        0,
        1,
        1,
        0,
        0,
    ]
    with pytest.raises(kt.LogError, match="two folds, which would leak"):
        metrics.student_folds(kt.read_log(rows.assign(part=list("abbbaa")), keep="part"), "part")
    with pytest.raises(kt.LogError, match="need 5 students"):
        metrics.student_folds(kt.read_log(rows), 5)
