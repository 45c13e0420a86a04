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
    "dirichlet_fit": """row,mean_slip_by_skill
        log,0.19""",
    "a_prime": """row,model,split,a_prime,a_prime_own_p,mean_slip,share_after_mastery
        dirichlet,Dirichlet,in-sample,0.64,0.66,0.19,0.25
        contextual,Contextual,in-sample,0.74,0.80,0.67,0.5
        trunc,Contextual-Trunc,in-sample,0.75,0.80,0.38,0.5
        new,Contextual,held-out,0.5,0.4,0.1,0""",
    "a_prime_tests": """row,model,against,split,difference,low,high,z
        contextual,Contextual,Dirichlet,in-sample,0.1,0.05,0.15,2
        trunc,Contextual-Trunc,Dirichlet,in-sample,0.1,0.05,0.15,2
        both,Contextual-Trunc,Contextual,in-sample,-0.01,-0.02,0.01,-1.9
        new,Contextual-Trunc,Dirichlet,held-out,0.1,0.05,0.15,1
        mean,Skill mean,Dirichlet,held-out,0.01,-0.01,0.03,1
        a,Contextual-Trunc,Control (a),held-out,0.1,0.05,0.15,1
        b,Contextual-Trunc,Control (b),held-out,0.1,0.05,0.15,1""",
    "rate_tests": """row,measure,model,against,difference,low,high
        sooner,answers_to_mastery,Contextual,Dirichlet,-3,-4,-2
        worse,errors_after_mastery,Contextual,Dirichlet,0.1,0.05,0.15
        later,answers_to_mastery,Contextual-Trunc,Contextual,2,1,3
        better,errors_after_mastery,Contextual-Trunc,Contextual,-0.1,-0.15,-0.05
        still_sooner,answers_to_mastery,Contextual-Trunc,Dirichlet,-1,-2,-0.5
        no_worse,errors_after_mastery,Contextual-Trunc,Dirichlet,0,-0.05,0.05
        baseline,calibrated_loss,Contextual-Trunc,Dirichlet,-0.02,-0.03,-0.01
        control,calibrated_loss,Contextual-Trunc,Control (b),-0.02,-0.03,-0.01""",
    "post_test": """row,model,estimate,measure,value,low,high
        gain,Contextual-Trunc,P(known),gain,0.02,0.01,0.03
        other,Contextual-Trunc,P(right),gain,-0.02,-0.03,-0.01""",
}


def changed(name=None, row=None, **values):
    """A case: the tables, with some values of one row replaced."""

    def case(tables, monkeypatch):
        for column, value in values.items():
            tables[name].loc[row, column] = value

    return case


def together(*cases):
    return lambda tables, monkeypatch: [case(tables, monkeypatch) for case in cases]


def patched(owner, name, value):
    """A case: something that an arithmetic claim computes with, replaced."""
    return lambda tables, monkeypatch: monkeypatch.setattr(owner, name, value)


def labelled(by_known):
    return patched(arithmetic, "worked_labels", lambda known: {"slip label": {"0 0": by_known[known]}})


def updated(rule):
    return patched(arithmetic, "update", lambda known, correct, guess, slip, learn=0: rule(known, correct, guess, slip))


def looking(steps, hindsight=Traced.hindsight):
    return patched(Traced, "hindsight", lambda self, ahead: hindsight(self, steps))


def among_many_skills(model):
    """A case: one model has no degenerate skill, among as many as the paper had."""

    def case(tables, monkeypatch):
        table = tables["baselines"]
        more = table.loc[["narrow"] * 86].assign(skill=[f"k{number}" for number in range(86)])
        tables["baselines"] = pd.concat([table.assign(degenerate=table["model"] != model), more])

    return case


HOLDING = {  # the rest hold as things are
    "worked_label": labelled({0.99: 0.976}),
    "contextual_beats_dirichlet": changed("a_prime", "contextual", mean_slip=0.5),
}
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
    "degenerate_fits": [among_many_skills(model) for model in ("Unbounded", "Dirichlet")],
    "half_the_parameters": [changed("parameter_counts", "trunc", parameters=300)],
    "truncated_training": [
        changed("training", "trunc", training=1000),
        changed("students_scored", "trunc", students=58),
    ],
    "other_cutoffs": [changed("cutoffs_tried", "other", a_prime=0.70)],
    "contextual_beats_dirichlet": [
        together(HOLDING["contextual_beats_dirichlet"], changed("a_prime_tests", "contextual", difference=-0.01))
    ],
    "trunc_beats_dirichlet": [
        changed("a_prime_tests", "trunc", z=1.9),
        changed("a_prime_tests", "trunc", difference=-0.01),
    ],
    "trunc_beats_dirichlet_held_out": [changed("a_prime_tests", "new", low=-0.01)],
    "trunc_no_worse": [changed("a_prime_tests", "both", z=-2)],
    "inflated_slip": [
        changed("a_prime", "contextual", mean_slip=0.38),
        changed("a_prime", "trunc", mean_slip=0.51),
        changed("dirichlet_fit", "log", mean_slip_by_skill=0.67),
    ],
    "mastery_too_soon": [changed("rate_tests", "sooner", high=1), changed("rate_tests", "worse", low=-0.01)],
    "truncation_delays_mastery": [changed("rate_tests", "later", low=-1), changed("rate_tests", "better", high=0.01)],
    "truncation_cures_mastery": [changed("rate_tests", "no_worse", low=0.01)],
    "trunc_beats_dirichlet_calibrated": [changed("rate_tests", "baseline", low=0.01, high=0.03)],
    "context_helps_calibrated": [changed("rate_tests", "control", low=0.01, high=0.03)],
    "trunc_predicts_post_test": [changed("post_test", "gain", low=-0.03, high=-0.01)],
    "own_p_favours_context": [changed("a_prime", row, a_prime_own_p=0.755) for row in ("contextual", "trunc")],
    "known_understates": [changed("a_prime", row, a_prime_own_p=0.6) for row in ("dirichlet", "contextual", "trunc")],
    "known_favours_none": [changed("a_prime_tests", "mean", low=0.001)],
    "context_is_the_cause": [changed("a_prime_tests", row, low=-0.01) for row in "ab"],
}
UNTESTABLE = {
    "not_identified": changed("baselines", ["unbounded", "narrow"], thin=True),
    "other_cutoffs": changed("cutoffs_tried", "paper", cutoff=0.05),
    "mastery_too_soon": changed("rate_tests", "worse", difference=np.nan),
    "truncation_cures_mastery": changed("a_prime", "contextual", mean_slip=0.5),
    "degenerate_fits": changed("baselines", "dirichlet", degenerate=False),
    "half_the_parameters": changed("parameter_counts", "trunc", skills=12),
    "contextual_beats_dirichlet": changed(),
    "inflated_slip": changed("a_prime", "dirichlet", share_after_mastery=0.24),
    "context_helps_calibrated": changed("rate_tests", "control", high=0.01),
    "trunc_predicts_post_test": changed("post_test", "gain", low=-0.01),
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
    assert [found for _, _, found in BY_ID[name].decide(*tables.values())] == [verdict]


def test_no_claim_is_left_out():
    for verdict in (HOLDS, FAILS):
        assert {name for name, _, expected in CASES if expected == verdict} == set(BY_ID)
    assert len({claim.id for claim in CLAIMS}) == len(CLAIMS)
