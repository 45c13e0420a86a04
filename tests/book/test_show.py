"""Sentences that a page computes."""

import pandas as pd
import pytest

from ktlib.book import table
from ktlib.book.judging import _fate
from ktlib.papers.claims import CANNOT, FAILS, HOLDS


@pytest.mark.parametrize(
    ("verdicts", "words"),
    [
        ([HOLDS], "holds on the given log"),
        ([CANNOT], "cannot be tested on the given log"),
        ([FAILS, FAILS], "fails on both given logs"),
        ([HOLDS] * 3, "holds on all 3 given logs"),
        ([HOLDS, FAILS, FAILS], "holds on 1 of the 3 given logs"),
        ([CANNOT] * 3, "cannot be tested on the 3 given logs"),
        ([HOLDS, CANNOT], "holds on 1 of the given logs, fails on 0, and cannot be tested on 1"),
    ],
)
def test_a_log_that_cannot_test_a_claim_does_not_count_against_it(verdicts, words):
    assert _fate(pd.DataFrame({"verdict": verdicts}), "given") == words


def test_only_a_group_s_label_is_left_blank_when_it_repeats():
    rows = pd.DataFrame({"model": ["PFA", "PFA"], "term": ["S", "F"], "aic": [1, 2]})
    assert repr(table(rows.set_index("model"))).count("PFA") == 2
    assert repr(table(rows.set_index(["model", "term"]))).count("PFA") == 1
