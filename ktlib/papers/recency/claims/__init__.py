"""Every checkable claim of the paper, each with the rule that decides it."""

from ktlib.papers.claims import Reading
from ktlib.papers.recency.claims import arithmetic, best_model, decays, simulation

CLAIMS = [*arithmetic.CLAIMS, *decays.CLAIMS, *best_model.CLAIMS, *simulation.CLAIMS]
READINGS: dict[str, Reading] = {}
CHAPTERS = {  # that show each section's claims
    **dict.fromkeys(("3", "3.2"), "recency/3-models"),
    "4.1": "recency/4-1-data",
    "4.2": "recency/4-2-decays",
    "4.3": "recency/4-3-best-model",
    **dict.fromkeys(("5.1", "5.2"), "recency/5-simulation"),
    "6": "recency/6-conclusions",
}
