"""The parameters of this paper's chapters."""

from typing import Annotated

from pydantic import Field

from ktlib.papers.parameters import Declared, Listed, Share, Whole


class Parameters(Declared):
    decays: Annotated[list[Share], Listed] = Field(
        [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
        min_length=1,
        description="The decays of the grid.",
    )
    crossed_decays: Annotated[list[Share], Listed] = Field(
        [0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
        min_length=1,
        description="The success decays that meet every failure decay.",
    )
    ghosts: Whole = Field(3, ge=0, le=1000, description="Failures imagined before the first answer, in R.")
    failure_ghosts: Whole = Field(0, ge=0, le=1000, description="The same in F, for the grid and its best model.")
    chains: Whole = Field(4, ge=2, le=64, description="Markov chains for Figure 6.")
    draws: Whole = Field(
        500, ge=20, le=100_000, description="Draws for each chain; up to four times as many if need be."
    )
    replicates: Whole = Field(100, ge=1, le=100_000, description="Data sets from each generator.")
    reading_replicates: Whole = Field(20, ge=1, le=100_000, description="Data sets from each other reading of them.")
    simulated_students: Whole = Field(3500, ge=100, le=10**6, description="Students in each of those data sets.")
    simulated_skills: Whole = Field(50, ge=2, le=10_000, description="Skills in each of those data sets.")
