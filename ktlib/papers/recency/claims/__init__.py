"""Every checkable claim of the paper, each with the rule that decides it."""

from ktlib.papers.recency.claims import arithmetic, best_model, decays, simulation

CLAIMS = [*arithmetic.CLAIMS, *decays.CLAIMS, *best_model.CLAIMS, *simulation.CLAIMS]
