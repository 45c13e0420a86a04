"""The report on a user's log."""

from ktlib import plots
from ktlib.book.notebook import Shown, sentences, table
from ktlib.book.run import Run
from ktlib.book.show.arranging import in_words

ORDER = ["no learning", "errors stay high", "too few errors", "cannot tell", "too little data", "good"]


def flagged_skills(run: Run, most: int = 40) -> Shown:
    """The skills in the order of their flags, those that call for action first, and then by practice."""
    rows = run.own("skill_report")
    rows = rows.assign(place=rows["flag"].map(ORDER.index))
    rows = rows.sort_values(["place", "answers"], ascending=[True, False], kind="stable")
    columns = [
        "flag",
        "students",
        "error_rate",
        "last_error_rate",
        "gain",
        "gain_low",
        "gain_high",
        "share_after_mastery",
    ]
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
