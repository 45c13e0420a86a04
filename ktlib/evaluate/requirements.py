"""What the book's analyses need of a log."""

from collections.abc import Sequence

from ktlib.errors import Unsupported
from ktlib.logs.log import Log
from ktlib.models.columns import require


def needs(
    log: Log, students: int = 15, skills: int = 1, columns: Sequence[str] = (), across_skills: bool = False
) -> None:
    """Raise `Unsupported` unless the log has both outcomes, repeated practice, and enough students and skills."""
    for what, least, found in (
        ("students", students, len(log.students)),
        ("skills", skills, len(log.skills)),
    ):
        if found < least:
            raise Unsupported(f"This analysis needs at least {least} {what}, and the log has {found}.")
    require(log, columns)
    if across_skills and not log.across_skills:
        raise Unsupported("This analysis needs an order across skills, and the log has none that is sound.")
    if log.correct.min() == log.correct.max():
        raise Unsupported(f"Every answer is {'right' if log.correct[0] else 'wrong'}, so there is nothing to predict.")
    if log.sequences.first.all():
        raise Unsupported("No student answers twice on one skill, so there is no history to learn from.")
