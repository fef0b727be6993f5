"""The command's options. Each is a field of an `Options` class, with its type, default and help.

Options remember which of them were read. Planning reads an option only where it has an effect, so
the command can refuse a typed one that has none.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from credal_exp.credal.checks import check_choice

Item = TypeVar("Item")  # a `type` statement would hide the aliases' parts from `text_options`

AS_TYPED = "as typed"  # marks what Hydra's grammar would reject or misread: paths, names and notes

Count = Annotated[int, Field(ge=1, strict=True)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]
Finite = Annotated[float, Field(allow_inf_nan=False, strict=True)]
OpenFraction = Annotated[float, Field(gt=0, lt=1)]
Text = Annotated[str, AS_TYPED]
Location = Annotated[Path, AfterValidator(Path.expanduser), AS_TYPED]
Some = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda v: v if isinstance(v, list) else [] if v is None else [v]),
    AfterValidator(lambda items: tuple(v for i, v in enumerate(items) if v not in items[:i])),
]
OneOrMore = Annotated[Some[Item], Field(min_length=1)]


def option(default: Any, help: str) -> Any:
    """Return the definition of an option."""
    return Field(default, description=help)


def one_of(what: str, choices: Collection[str]) -> Any:
    """Return the annotation of a name that must be among the choices."""
    return AfterValidator(lambda name: check_choice(what, name, choices))


def listed(*tables: Iterable[str]) -> str:
    """Return names for an option's help."""
    return ", ".join(name for table in tables for name in table)


class Options(BaseModel):
    """A checked group of options, which takes no key that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, validate_default=True)

    other_defaults: ClassVar[dict[str, Any]] = {}  # for options that a base class defines

    _read: set[str] = PrivateAttr(default_factory=set)

    _passed_over: dict[str, str] = PrivateAttr(default_factory=dict)

    if not TYPE_CHECKING:  # mypy would take any attribute for granted

        def __getattribute__(self, name):
            if not name.startswith("_") and name in type(self).__pydantic_fields__:
                self._read.add(name)
            return super().__getattribute__(name)

    def read(self, *names: str) -> dict[str, Any]:
        """Return some options by name."""
        self._read.update(names)
        return {name: getattr(self, name) for name in names}

    def peek(self, name: str) -> Any:
        """Return an option without reading it, to see whether it applies."""
        return vars(self)[name]

    def pass_over(self, name: str, reason: str) -> None:
        """Say why an option did not apply, in case nothing else reads it."""
        self._passed_over[name] = reason

    def why_unread(self, name: str) -> str | None:
        """Return why an option was passed over, or else its help."""
        field = type(self).model_fields.get(name)
        return self._passed_over.get(name, field.description if field else None)

    def were_read(self) -> set[str]:
        """Return the options that have been read."""
        return set(self._read)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Return each option's default."""
        fields = cls.model_fields.items()
        return {name: f.default for name, f in fields if not f.is_required()} | cls.other_defaults

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Return each group's defaults that change because keys such as `task.set` are given."""
        return {}

    @classmethod
    def text_options(cls) -> dict[str, bool]:
        """Return the options that are taken as typed, and whether each takes a list."""

        def has(kind: Any, mark: Any) -> bool:
            return mark in (kind, get_origin(kind)) or any(has(k, mark) for k in get_args(kind))

        return {
            name: has(field.annotation, tuple)
            for name, field in cls.model_fields.items()
            if AS_TYPED in field.metadata or has(field.annotation, AS_TYPED)
        }
