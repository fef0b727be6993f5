"""What a user types: `key=value`, in Hydra's grammar, and the values that it sweeps over."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob
from hydra.errors import HydraException

from credal_exp.errors import UserError

QUOTED = r"""'[^']*'|"[^"]*\""""
ITEM = re.compile(rf"\s*({QUOTED}|\[(?:{QUOTED}|[^\]])*\]|[^,]*?)\s*(?:,|\Z)")
SWEEP_FUNCTION = re.compile(r"(choice|glob|range|sort|shuffle|tag)\(.*\)")


class Override(NamedTuple):
    """One key's value, and how to type it. Text is never interpolated."""

    key: str
    value: Any
    spelled: str

    def __str__(self) -> str:
        return f"{self.key}={self.spelled}"


class Grammar(NamedTuple):
    """`text` has the keys that are taken as typed, and whether each takes a list. `choices` are
    what `glob()` picks from."""

    text: Mapping[str, bool]
    choices: Mapping[str, Sequence[str]]

    def alternatives(self, key: str, value: str, sweeping: bool) -> list[Override]:
        """Return each value that an override stands for: several, if it is a sweep."""
        if key in self.text:
            is_sweep = sweeping and key != "note" and not os.path.exists(value)
            values = self._swept_text(key, value) if is_sweep else [value]
            overrides = [Override(key, _text(one, self.text[key]), one) for one in values]
        else:
            swept = self._swept(key, value)
            if swept is not None and not sweeping:
                raise UserError(
                    f"{key}={value} is a sweep: add -m, or write a list as '{key}=[{value}]'"
                )
            values = [value] if swept is None else swept
            overrides = [Override(key, _parsed(one).value(), one) for one in values]
        if not overrides:
            raise UserError(f"{key}={value} is an empty sweep: it has no value to run")
        return overrides

    def _swept(self, key: str, value: str) -> list[str] | None:
        """Return the values of a sweep in Hydra's grammar, or None if it is none."""
        parsed = _parsed(value)
        if not parsed.is_sweep_override():
            return None
        if parsed.is_interval_sweep():
            raise UserError(f"{key}={value} has no end of values; use range(start,stop,step)")
        if not isinstance(glob := parsed.value(), Glob):
            return list(parsed.sweep_string_iterator())
        if key not in self.choices:
            raise UserError(f"{key}={value}: glob() is for {', '.join(self.choices)}")
        return glob.filter(list(self.choices[key]))

    def _swept_text(self, key: str, value: str) -> list[str]:
        if SWEEP_FUNCTION.fullmatch(value):
            with suppress(HydraException):  # it is a name such as "range(km)"
                if (values := self._swept(key, value)) is not None:
                    return values
        if value.startswith("choice(") and value.endswith(")"):  # of paths that Hydra cannot read
            return _items(value[len("choice(") : -1])
        return _items(value) or [value]


def key_and_value(override: str) -> tuple[str, str]:
    """Split an override. Hydra's "+" for a new key is dropped: it could only hide a misspelling."""
    key, equals, value = override.partition("=")
    if not equals:
        raise UserError(f"{override!r} is not of the form key=value; see credal-exp --help")
    return key.lstrip("+"), value


def _parsed(value: str) -> Any:
    return OverridesParser.create().parse_override(f"key={value}")


def _items(text: str) -> list[str]:
    """Split at the commas that are outside quotes and brackets."""
    return [item for item in ITEM.findall(text) if item]


def _text(value: str, takes_list: bool = False) -> Any:
    """Return typed text as OmegaConf has to hold it, so that it resolves to itself."""
    if value in ("null", ""):
        return None
    if takes_list and value[0] + value[-1] == "[]" and not os.path.exists(value):
        return [_text(item) or item for item in _items(value[1:-1])]
    is_quoted = len(value) > 1 and value[0] + value[-1] in ("''", '""')
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value[1:-1] if is_quoted else value)
