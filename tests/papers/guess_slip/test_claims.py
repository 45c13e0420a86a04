"""Each verdict rule is seen to hold, and to fail in each way that it can. The tables are made up."""

import io

import numpy as np
import pandas as pd
import pytest

from ktlib.features.context import Context
from ktlib.models.bkt.tracing import Traced
from ktlib.papers.claims import CANNOT, FAILS, HOLDS
from ktlib.papers.guess_slip.claims import CLAIMS, arithmetic

BY_ID = {claim.id: claim for claim in CLAIMS if claim.section != "6.1"}  # those have test_truth_claims.py

# A log on which the paper is right about everything. The first column names the row, for `changed`.
TABLES = {
    "baselines": """row,model,skill,thin,degenerate,guess_range
        unbounded,Unbounded,a,False,True,0.2
        narrow,Unbounded,b,False,False,0
        dirichlet,Dirichlet,a,False,True,0.2""",
    "parameter_counts": """row,model,skills,parameters
        trunc,Contextual-Trunc,100,230""",
    "training": """row,model,training
        contextual,Contextual,1000
        trunc,Contextual-Trunc,400""",
    "students_scored": """row,model,students
        contextual,Contextual,59
        trunc,Contextual-Trunc,59""",
    "cutoffs_tried": """row,cutoff,split,a_prime
        paper,0.1,held-out,0.70
        other,0.2,held-out,0.71
        fitted,0.3,in-sample,0.90""",
    "tutor_sizes": """row,answers,students
        log,5900,59""",
    "dirichlet_slip": """row,mean_slip_by_skill
        log,0.19""",
    "a_prime": """row,model,split,a_prime,a_prime_own_p,mean_slip,answers_to_mastery,errors_after_mastery
        dirichlet,Dirichlet,in-sample,0.64,0.66,0.19,6,0.1
        contextual,Contextual,in-sample,0.74,0.80,0.67,3,0.2
        trunc,Contextual-Trunc,in-sample,0.75,0.80,0.38,5,0.1
        new,Contextual,held-out,0.5,0.4,0.1,9,0""",
    "a_prime_tests": """row,model,against,split,difference,low,high,z
        contextual,Contextual,Dirichlet,in-sample,0.1,0.05,0.15,2
        trunc,Contextual-Trunc,Dirichlet,in-sample,0.1,0.05,0.15,2
        both,Contextual-Trunc,Contextual,in-sample,-0.01,-0.02,0.01,-1.9
        new,Contextual-Trunc,Dirichlet,held-out,0.1,0.05,0.15,1
        control,Control (a),Dirichlet,held-out,0.01,-0.01,0.03,1
        a,Contextual-Trunc,Control (a),held-out,0.1,0.05,0.15,1
        b,Contextual-Trunc,Control (b),held-out,0.1,0.05,0.15,1""",
}


def changed(name=None, row=None, **values):
    """A case: the tables, with some values of one row replaced."""

    def case(tables, monkeypatch):
        for column, value in values.items():
            tables[name].loc[row, column] = value

    return case


def patched(owner, name, value):
    """A case: something that an arithmetic claim computes with, replaced."""
    return lambda tables, monkeypatch: monkeypatch.setattr(owner, name, value)


def labelled(by_known):
    return patched(arithmetic, "worked_labels", lambda known: {"slip label": {"0 0": by_known[known]}})


def updated(rule):
    return patched(arithmetic, "update", lambda known, correct, guess, slip, learn=0: rule(known, correct, guess, slip))


def looking(steps, hindsight=Traced.hindsight):
    return patched(Traced, "hindsight", lambda self, ahead: hindsight(self, steps))


HOLDING = {"worked_label": labelled({0.99: 0.976})}  # the rest hold as things are
FAILING = {
    "bkt_update": [updated(lambda known, *_: known + 0.1), updated(lambda known, *_: known - 0.1)],
    "labels_look_ahead": [
        looking(1),
        looking(3),
        patched(Context, "features", lambda self, log: np.full((len(log), 1), log.correct.mean())),
    ],
    "worked_label": [changed(), labelled({0.99: 0.977})],
    "prior_drives_label": [labelled({0.99: 0.4, 0.5: 0.1}), labelled({0.99: 0.9, 0.5: 0.6})],
    "extremes_matter_less": [
        updated(lambda known, right, guess, slip: known * (slip - guess)),
        updated(lambda known, right, guess, slip: (1 - known) * (slip - guess)),
    ],
    "not_identified": [
        changed("baselines", "unbounded", guess_range=0.1),
        changed("baselines", "unbounded", thin=True),
    ],
    "degenerate_fits": [changed("baselines", row, degenerate=False) for row in ("unbounded", "dirichlet")],
    "half_the_parameters": [changed("parameter_counts", "trunc", parameters=300)],
    "truncated_training": [
        changed("training", "trunc", training=1000),
        changed("students_scored", "trunc", students=58),
    ],
    "other_cutoffs": [changed("cutoffs_tried", "other", a_prime=0.70)],
    "long_records": [changed("tutor_sizes", "log", students=60)],
    "contextual_beats_dirichlet": [
        changed("a_prime_tests", "contextual", z=1.9),
        changed("a_prime_tests", "contextual", difference=-0.01),
    ],
    "trunc_beats_dirichlet": [
        changed("a_prime_tests", "trunc", z=1.9),
        changed("a_prime_tests", "trunc", difference=-0.01),
    ],
    "trunc_beats_dirichlet_held_out": [changed("a_prime_tests", "new", low=-0.01)],
    "trunc_no_worse": [changed("a_prime_tests", "both", z=-2)],
    "inflated_slip": [changed("a_prime", "contextual", mean_slip=0.5), changed("a_prime", "trunc", mean_slip=0.51)],
    "mastery_too_soon": [
        changed("a_prime", "contextual", answers_to_mastery=6),
        changed("a_prime", "contextual", errors_after_mastery=0.1),
    ],
    "own_p_favours_context": [changed("a_prime", row, a_prime_own_p=0.755) for row in ("contextual", "trunc")],
    "known_understates": [changed("a_prime", row, a_prime_own_p=0.6) for row in ("dirichlet", "contextual", "trunc")],
    "known_favours_none": [changed("a_prime_tests", "control", low=0.001)],
    "context_is_the_cause": [changed("a_prime_tests", row, low=-0.01) for row in "ab"],
}
UNTESTABLE = {
    "not_identified": changed("baselines", ["unbounded", "narrow"], thin=True),
    "other_cutoffs": changed("cutoffs_tried", "paper", cutoff=0.05),
    "mastery_too_soon": changed("a_prime", "dirichlet", errors_after_mastery=np.nan),
}
CASES = [
    *((name, HOLDING.get(name, changed()), HOLDS) for name in BY_ID),
    *((name, case, FAILS) for name, cases in FAILING.items() for case in cases),
    *((name, case, CANNOT) for name, case in UNTESTABLE.items()),
]


@pytest.mark.parametrize(("name", "case", "verdict"), CASES)
def test_a_rule_gives_its_verdict(name, case, verdict, monkeypatch):
    tables = {
        table: pd.read_csv(io.StringIO(TABLES[table]), index_col="row", skipinitialspace=True)
        for table in BY_ID[name].tables
    }
    case(tables, monkeypatch)
    assert BY_ID[name].decide(*tables.values())[1] == verdict


def test_no_claim_is_left_out():
    for verdict in (HOLDS, FAILS):
        assert {name for name, _, expected in CASES if expected == verdict} == set(BY_ID)
    assert len({claim.id for claim in CLAIMS}) == len(CLAIMS)
