"""The kinds of value that the book's parameters take."""

from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Declared(BaseModel):
    """Some parameters, each with its default, its range and a description."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def listed(value: Any) -> Any:
    """A list, from one value or from text such as 0.2,0.4, which is what `papermill -p` passes."""
    if isinstance(value, str):
        return [yaml.safe_load(part) for part in value.strip(" []()").split(",") if part.strip()]
    return [value] if isinstance(value, int | float) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


Listed = BeforeValidator(listed)
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Share = Annotated[float, BeforeValidator(_not_boolean), Field(ge=0, le=1)]
