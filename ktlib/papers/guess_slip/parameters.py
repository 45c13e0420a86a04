"""The parameters of this paper's chapters."""

from typing import Annotated

from pydantic import Field, field_validator

from ktlib.papers.parameters import Declared, Listed, Share, Whole


class Parameters(Declared):
    cutoffs: Annotated[list[Share], Listed] = Field(
        [0.1, 0.9],
        min_length=2,
        max_length=2,
        description="Contextual-Trunc trains where P(known) lies between these.",
    )
    cutoff_sweep: Annotated[list[Annotated[float, Field(gt=0, lt=0.5)]], Listed] = Field(
        [0.01, 0.05, 0.1, 0.2, 0.3], description="Each c in the sweep stands for the cut-offs c and 1 − c."
    )
    truth_replicates: Whole = Field(15, ge=2, le=10_000, description="Draws from each world whose truth is known.")

    @field_validator("cutoffs")
    @classmethod
    def _rising(cls, cutoffs: list[float]) -> list[float]:
        if cutoffs[0] >= cutoffs[1]:
            raise ValueError("the first must be below the second")
        return cutoffs
