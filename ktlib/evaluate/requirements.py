"""What the book's analyses need of a log."""

from collections.abc import Sequence

from ktlib.errors import Unsupported
from ktlib.logs.log import Log
from ktlib.models.columns import require


def needs(
    log: Log, students: int = 15, skills: int = 1, columns: Sequence[str] = (), across_skills: bool = False
) -> None:
    """Check that a log has both outcomes, repeated practice, and whatever else an analysis needs.

    In a chapter, a log that fails is passed over, and the page says why.

    Args:
        log: The answers.
        students: The fewest students that will do.
        skills: The fewest skills.
        columns: Columns that the log must have, such as "duration".
        across_skills: Whether it must have a sound order across skills.

    Raises:
        Unsupported: If the log lacks any of these.

    Example:
        >>> import ktlib as kt
        >>> kt.evaluate.needs(kt.simulate.one_student([0, 1, 1]))
        Traceback (most recent call last):
        ktlib.errors.Unsupported: This analysis needs at least 15 students, and the log has 1.
    """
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
