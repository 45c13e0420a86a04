"""Logs at the edges of what the book can use. All are simulated."""

from pathlib import Path

from tests.simulated import bkt_rows, sequences

SMALL = Path(__file__).parent / "small.yml"
ODD_SKILLS = ["<script>alert(1)</script>", "$5 or 10% of $20", "=1+1", "_x", "分数", r"\(x\) $$y$$"]
THREE = ["student", "skill", "correct"]
EDGES = {
    "quiz": lambda: bkt_rows(students=25, skills=4, length=5)[THREE],
    "one skill": lambda: bkt_rows(students=60)[THREE],
    "one student": lambda: bkt_rows(students=1, skills=3)[THREE],
    "all right": lambda: bkt_rows(students=30, skills=6).assign(correct=1),
    "one answer each": lambda: bkt_rows(students=40, skills=6, length=1),
    "one row": lambda: sequences("1"),
}
EXPORTS = {
    "assistments_2009_raw.csv": None,
    "datashop_ds96_transactions.txt": None,
    "datashop_ds96_steps.txt": None,
    "datashop_ds76_transactions.txt": "Textbook",
    "datashop_ds2846_transactions.txt": "e_learning_dp-1_1",
    "kdd_master.txt": None,
}


def odd_rows():
    rows = bkt_rows(students=40, skills=len(ODD_SKILLS), length=6, ability_sd=0.5)
    names = {f"k{number}": name for number, name in enumerate(ODD_SKILLS)}
    return rows.replace({"skill": names}).assign(
        student="pupil-id-" + rows["student"].astype(str), widget="<b>bold</b>"
    )
