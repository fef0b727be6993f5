"""The types of the command's options. Their defaults and descriptions are in `conf/`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from credal_exp.credal.checks import check_choice

Item = TypeVar("Item")

Count = Annotated[int, Field(ge=1, strict=True)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]
OpenFraction = Annotated[float, Field(gt=0, lt=1)]
Location = Annotated[Path, AfterValidator(Path.expanduser)]
Some = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda v: v if isinstance(v, list) else [] if v is None else [v]),
    AfterValidator(lambda items: tuple(dict.fromkeys(items))),
]
OneOrMore = Annotated[Some[Item], Field(min_length=1)]


def one_of(what: str, choices: Collection[str]) -> Any:
    """Return the annotation of a name that must be among the choices."""
    return AfterValidator(lambda name: check_choice(what, name, choices))


class Options(BaseModel):
    """A checked group of options, which takes no key that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
