"""The report on a user's log."""

from ktlib import plots
from ktlib.book.notebook import Shown, sentences, table
from ktlib.book.run import Run
from ktlib.book.show.arranging import in_words


def flagged_skills(run: Run, most: int = 40) -> Shown:
    """The skills with a flag, most practised first, and then the rest."""
    rows = run.own("skill_report")
    rows = rows.assign(good=rows["flag"] == "good").sort_values(
        ["good", "answers"], ascending=[True, False], kind="stable"
    )
    columns = ["flag", "students", "error_rate", "last_error_rate", "afm_slope", "share_after_mastery"]
    parts = [
        sentences([f"{log}: {min(len(part), most)} of {len(part):,} skills."])
        + table(part.head(most).set_index("skill")[columns].rename(columns=in_words))
        for log, part in rows.groupby("log", sort=False)
    ]
    return sum(parts[1:], parts[0])


def learning_curves(run: Run) -> object:
    """The first log's curves."""
    curves = run.own("learning_curves")
    return plots.learning_curves(curves[curves["log"] == curves["log"].iloc[0]])
