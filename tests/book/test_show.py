"""Sentences that a page computes."""

import pandas as pd
import pytest

from ktlib.book import Run, Settings, show, table
from ktlib.book.show.claims import _fate
from ktlib.studies.claims import CANNOT, FAILS, HOLDS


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


def test_a_page_names_the_changed_parameters_behind_its_tables_and_no_others():
    run = Run(Settings.checked({"decays": [0.5], "mastery": 0.8, "scale": 0.02}))
    assert run.changed("simulation") == {}
    assert run.changed("bubbles") == {"scale": 0.02, "decays": [0.5]}
    assert "changed parameters: scale = 0.02." in repr(show.sources(run, "sizes"))


def test_only_a_group_s_label_is_left_blank_when_it_repeats():
    rows = pd.DataFrame({"model": ["PFA", "PFA"], "term": ["S", "F"], "aic": [1, 2]})
    assert repr(table(rows.set_index("model"))).count("PFA") == 2
    assert repr(table(rows.set_index(["model", "term"]))).count("PFA") == 1
