"""What the book's analyses need of a log."""

from ktlib.errors import Unsupported
from ktlib.logs.log import Log


def needs(log: Log, students: int = 15, skills: int = 1) -> None:
    """Raise `Unsupported` unless the log has both outcomes, repeated practice, and enough students and skills."""
    for what, least, found in (
        ("students", students, len(log.students)),
        ("skills", skills, len(log.skills)),
    ):
        if found < least:
            raise Unsupported(f"This analysis needs at least {least} {what}, and the log has {found}.")
    if log.correct.min() == log.correct.max():
        raise Unsupported(f"Every answer is {'right' if log.correct[0] else 'wrong'}, so there is nothing to predict.")
    if log.sequences.first.all():
        raise Unsupported("No student answers twice on one skill, so there is no history to learn from.")
