"""Every checkable claim of both papers, each with the rule that decides it from a run's tables."""

from ktlib.studies.claims import arithmetic, best_model, guess_slip, recency, simulation
from ktlib.studies.claims.judging import CANNOT, FAILS, HOLDS, Claim, judge

CLAIMS = sorted(
    (
        value
        for part in (arithmetic, recency, best_model, simulation, guess_slip)
        for value in vars(part).values()
        if isinstance(value, Claim)
    ),
    key=lambda claim: (claim.paper, claim.section),
)

__all__ = ["CANNOT", "CLAIMS", "FAILS", "HOLDS", "Claim", "judge"]
