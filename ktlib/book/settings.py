"""The book's parameters. This is their one declaration: the checks and the manual's table come from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from ktlib.errors import LogError, suggest
from ktlib.logs.formats import Request


def _listed(value: Any) -> Any:
    """One value, or text such as 0.2,0.4, where a list is wanted."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return [value] if isinstance(value, int | float) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


Listed = BeforeValidator(_listed)
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Share = Annotated[float, BeforeValidator(_not_boolean), Field(ge=0, le=1)]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Part = Literal["recency", "simulation", "guess_slip", "report", "beyond"]
PARTS: list[Part] = ["recency", "simulation", "guess_slip", "report", "beyond"]
READING = ("columns", "kc_model", "keep", "day_first", "newest_first", "overlap", "encoding", "scaffolding")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    data: Names = Field([], description="Files or public data sets. With none, the book runs on simulated stand-ins.")
    merge: bool = Field(False, description="Read all the files as one log.")
    columns: dict[str, str | None] = Field(
        {}, description="Headers for roles that are not recognised, as {student: Pupil}."
    )
    kc_model: str | None = Field(None, description="Which KC model of a DataShop export gives the skills.")
    keep: Names = Field([], description="Other columns to carry into the log.")
    day_first: bool | None = Field(None, description="Whether 3/4/2024 is in April, where that matters.")
    newest_first: bool | None = Field(
        None, description="Whether the later of two answers with one time is listed first."
    )
    overlap: bool | None = Field(None, description="Whether equal rows in different files are one answer.")
    encoding: str | None = Field(None, description="The encoding of text files, such as cp1251.")
    scaffolding: bool = Field(True, description="Keep ASSISTments' scaffolding questions.")
    seed: Whole = Field(0, ge=0, lt=2**63, description="Seeds the stand-ins, folds, replicates, chains and bootstraps.")
    scale: float = Field(1, ge=0.01, le=100, description="The stand-ins' number of students, relative to the papers'.")
    decays: Annotated[list[Share], Listed] = Field(
        [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
        min_length=1,
        description="The decays of the grid.",
    )
    crossed_decays: Annotated[list[Share], Listed] = Field(
        [0.5, 0.6, 0.7, 0.8], min_length=1, description="The success decays that meet every failure decay."
    )
    ghosts: Whole = Field(3, ge=0, le=1000, description="Failures imagined before the first answer, in R.")
    chains: Whole = Field(4, ge=2, le=64, description="Markov chains for Figure 6.")
    draws: Whole = Field(
        500, ge=20, le=100_000, description="Draws for each chain; up to four times as many if need be."
    )
    replicates: Whole = Field(100, ge=1, le=100_000, description="Data sets from each generator as printed.")
    reading_replicates: Whole = Field(20, ge=1, le=100_000, description="Data sets from each other reading of them.")
    simulated_students: Whole = Field(3500, ge=100, le=10**6, description="Students in each of those data sets.")
    simulated_skills: Whole = Field(50, ge=2, le=10_000, description="Skills in each of those data sets.")
    folds: Whole = Field(5, ge=2, le=50, description="Folds of students in cross-validation.")
    cutoffs: Annotated[list[Share], Listed] = Field(
        [0.1, 0.9],
        min_length=2,
        max_length=2,
        description="Contextual-Trunc trains where P(known) lies between these.",
    )
    cutoff_sweep: Annotated[list[Annotated[float, Field(gt=0, lt=0.5)]], Listed] = Field(
        [0.01, 0.05, 0.1, 0.2, 0.3], description="Each c in the sweep stands for the cut-offs c and 1 − c."
    )
    mastery: float = Field(0.95, gt=0, lt=1, description="The P(known) at which a skill counts as mastered.")
    bootstrap: Whole = Field(200, ge=10, le=10_000, description="Bootstrap samples of students, for intervals.")
    solutions: bool = Field(True, description="False builds the students' edition, without solutions to the exercises.")
    parts: Annotated[list[Part], Listed] = Field(
        PARTS, min_length=1, description="Which tables to compute. Only --results-only can leave some out."
    )

    @field_validator("cutoffs")
    @classmethod
    def _rising(cls, cutoffs: list[float]) -> list[float]:
        if cutoffs[0] >= cutoffs[1]:
            raise ValueError("the first must be below the second")
        return cutoffs

    @field_validator("columns")
    @classmethod
    def _roles(cls, columns: dict[str, str | None]) -> dict[str, str | None]:
        Request(columns)
        return columns

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        """Settings from names and values. Text that looks like a YAML list or mapping is read as one."""
        for name in given:
            if name not in cls.model_fields:
                raise LogError(f"There is no parameter {name!r}. {suggest(str(name), cls.model_fields)}")
        try:
            return cls(**{name: _parsed(name, value) for name, value in given.items()})
        except ValidationError as error:
            first = error.errors()[0]
            name, reason = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
            raise LogError(
                f"The parameter {name} cannot be {given[name]!r}: {reason[0].lower()}{reason[1:]}."
            ) from None

    def changed(self) -> dict[str, Any]:
        """The settings that are not at their defaults, as JSON types."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _parsed(name: str, value: Any) -> Any:
    if isinstance(value, str) and name != "kc_model" and value.strip().startswith(("[", "{")):
        return _yaml(value, f"The parameter {name}")
    return value


def read_parameters(path: Path) -> dict[str, Any]:
    """The names and values in a YAML file."""
    found = _yaml(path.read_bytes(), path.name) or {}
    if not isinstance(found, dict):
        raise LogError(f"{path.name} must have a line for each parameter, such as 'seed: 1'.")
    return found


def _yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise LogError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None
