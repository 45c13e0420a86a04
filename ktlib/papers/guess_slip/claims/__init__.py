"""Every checkable claim of the paper, each with the rule that decides it."""

from ktlib.papers.claims import Reading
from ktlib.papers.guess_slip.claims import arithmetic, logs, truth

CLAIMS = [*arithmetic.CLAIMS, *logs.CLAIMS, *truth.CLAIMS]
READINGS: dict[str, Reading] = {}
CHAPTERS = {  # that show each section's claims
    "2": "guess_slip/2-bkt",
    "3": "guess_slip/3-contextual",
    "4": "guess_slip/4-truncation",
    "5": "guess_slip/5-data",
    "6": "guess_slip/6-results",
    "6.1": "guess_slip/known-truth",
}
