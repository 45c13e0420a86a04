import pandas as pd

import ktlib as kt
from ktlib.studies.report import skills_lost
from tests.simulated import bkt_rows, sequences


def test_a_skill_of_one_student_is_lost_from_one_fold():
    log = kt.read_log(pd.concat([sequences(*["01"] * 10), sequences("1", skill="rare")]))
    assert skills_lost(log).drop(columns="fold").sum().tolist() == [1, 4]


def test_each_flag_of_the_report():
    def skill(name, students=400, **truth):
        return bkt_rows(len(name), students, **truth).assign(skill=name)

    rows = [
        skill("good", learn=0.3),
        skill("too little data", students=9),
        skill("too few errors", initial=0.95, slip=0.03),
        skill("no learning", initial=0.8, learn=0, forget=0.1),
        skill("errors stay high", initial=0.02, learn=0.05),
    ]
    report = kt.skill_report(kt.read_log(pd.concat(rows)))["skill_report"].set_index("skill")
    assert report["flag"].tolist() == report.index.tolist()
    assert report["share_after_mastery"].idxmax() == "too few errors"
