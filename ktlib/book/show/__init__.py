"""A run's tables, arranged for the page: the paper's numbers first, then this run's, then the recorded ones."""

from ktlib.book.show.beyond import fixed_split, head_to_head, like_for_like, not_compared, tuned_decays
from ktlib.book.show.claims import findings, glue, sources, tally, verdicts
from ktlib.book.show.guess_slip import (
    by_model,
    differences,
    lacking_context,
    mastery,
    regressions,
    table_1,
    table_2,
    training,
    z_tests,
)
from ktlib.book.show.recency import best_models, chains, negative_slopes, population, sizes, skills_lost, winners, wins
from ktlib.book.show.report import flagged_skills, learning_curves

__all__ = [
    "best_models",
    "by_model",
    "chains",
    "differences",
    "findings",
    "fixed_split",
    "flagged_skills",
    "glue",
    "head_to_head",
    "lacking_context",
    "learning_curves",
    "like_for_like",
    "mastery",
    "negative_slopes",
    "not_compared",
    "population",
    "regressions",
    "sizes",
    "skills_lost",
    "sources",
    "table_1",
    "table_2",
    "tally",
    "training",
    "tuned_decays",
    "verdicts",
    "winners",
    "wins",
    "z_tests",
]
