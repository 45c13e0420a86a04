"""Columns of the user's own."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import ktlib as kt
from tests.simulated import bkt_rows

ROWS, RNG = bkt_rows(students=60), np.random.default_rng(0)
WRONG, SECONDS = 1 - ROWS["correct"], RNG.lognormal(2, 1, len(ROWS)).round(1)
HINTS = RNG.poisson(0.6 * WRONG)
REVEALING = {
    "the outcome": {"x": WRONG},
    "the outcome in words": {"x": np.where(WRONG, "oh dear", "bravo")},
    "hints under no known header": {"x": HINTS},
    "tries under no known header": {"x": 1 + WRONG + HINTS},
    "blank on errors": {"x": pd.Series(SECONDS).mask(WRONG == 1)},
    "points, with some for a near miss": {"x": np.where(WRONG, RNG.integers(3, size=len(ROWS)), 10)},
    "the duration in other units": {"duration": SECONDS, "x": SECONDS * 1000},
    "the duration, rounded": {"duration": SECONDS, "x": SECONDS.round()},
}


def models(column):
    return kt.Logistic([kt.Term("column", column=column)]), kt.BKT(by={"guess": column})


@pytest.mark.parametrize("case", REVEALING)
def test_a_column_that_reveals_the_outcome_is_refused_by_what_it_holds(case):
    log = kt.read_log(ROWS.assign(**REVEALING[case]), keep=["x"])
    for model in models("x"):
        with pytest.raises(kt.LogError, match="gives the outcome away"):
            model.fit(log)


@pytest.mark.parametrize("header", ["hint_count", "Duration (sec)", "attempt_count", "ms_first_response", "Incorrects"])
def test_or_by_its_header(header):
    log = kt.read_log(ROWS[:8].assign(**{header: 1}), keep=[header])
    for model in models(header):
        with pytest.raises(kt.LogError, match="gives the outcome away"):
            model.fit(log)


def test_honest_columns_are_accepted_however_well_they_predict():
    strong = RNG.normal(0, 3, len(ROWS))
    rows = ROWS.assign(correct=RNG.logistic(size=len(ROWS)) < strong, strong=strong, flag=1 * (strong > 0))
    rows = rows.assign(rare=1 * (rows.index % 50 == 0), count=rows.index % 10, duration=SECONDS, same=1)
    log = kt.read_log(rows, keep=(columns := ["strong", "flag", "rare", "count", "same"]))
    fit = kt.Logistic([kt.Term("column", column=name) for name in columns[:4]], effects="fixed").fit(log)
    assert fit.summary().loc["strong", "estimate"] == pytest.approx(1, abs=0.3)
    assert kt.BKT(by={"guess": "same"}).fit(log).converged


def test_the_fit_does_not_depend_on_what_fills_a_blank():
    gap = pd.Series(RNG.exponential(size=len(ROWS))).mask(ROWS.index % 10 == 0)  # none before a first answer
    log = kt.read_log(ROWS.assign(gap=gap), keep=["gap"])
    found = kt.Logistic([kt.Term("column", column="gap")], effects="fixed").fit(log).predict(log)
    for fill in (0, 50):
        x = sm.add_constant(np.column_stack([gap.fillna(fill), gap.isna()]))
        expected = sm.Logit(ROWS["correct"], x).fit(disp=False).predict()
        np.testing.assert_allclose(found.sort_values("source_row")["p_correct"], expected, atol=1e-5)
