"""From a command line to each job's configuration.

Hydra composes the presets. The options' own defaults go beneath them, and what was typed on top.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from credal_exp.command.groups import GROUPS, defaults_for, options_of, text_keys
from credal_exp.command.help import CONF, presets
from credal_exp.credal.checks import unknown
from credal_exp.credal.distances import DISTANCES
from credal_exp.credal.rules import BAYES_RULES, RULES
from credal_exp.datasets.catalogue import CATALOGUE
from credal_exp.errors import UserError
from credal_exp.options.own_methods import TARGET, is_own
from credal_exp.run.stored import flattened

QUOTED = r"""'[^']*'|"[^"]*\""""
ITEM = re.compile(rf"\s*({QUOTED}|\[(?:{QUOTED}|[^\]])*\]|[^,]*?)\s*(?:,|\Z)")
SWEEP_FUNCTION = re.compile(r"(choice|glob|range|sort|shuffle|tag)\(.*\)")
OUR_WAY = {
    "run": "name the folder with out=",
    "sweep": "name the folder with out=",
    "launcher": "use n_jobs= for this machine's cores, and backend=dask for a cluster",
    "sweeper": "sweep with -m, or with hydra.sweeper.params in a preset",
}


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


@dataclass(frozen=True)
class Call:
    """One job: its configuration, what was typed for it, and the keys that its presets set."""

    config: dict[str, Any]
    typed: Sequence[Override]
    preset_keys: frozenset[str]


@dataclass(frozen=True)
class Request:
    """All jobs of a command line."""

    calls: list[Call]
    is_sweep: bool


def request(
    arguments: Sequence[str],
    multirun: bool = False,
    config_dir: Path | None = None,
    resolve: bool = True,
) -> Request:
    """Return the jobs. A preset that sweeps does so with or without `multirun`."""
    if config_dir and not config_dir.is_dir():
        raise UserError(f"--config-dir: there is no folder {config_dir}")
    typed = dict(map(key_and_value, arguments))
    multirun |= typed.pop("hydra.mode", "") == "MULTIRUN"
    for key in typed:
        if key.startswith(("hydra.", "hydra/")):
            raise _not_offered(key)
    groups = {g: [*GROUPS.get(g, ()), *presets(g, config_dir)] for g in (*GROUPS, "experiment")}
    tables = {"dataset": [*CATALOGUE], "distance": [*DISTANCES], "rule": [*RULES, *BAYES_RULES]}
    grammar = Grammar(text_keys(), groups | tables)

    def swept(pairs: dict[str, str], sweeping: bool) -> Iterator[tuple[Override, ...]]:
        return product(*(grammar.alternatives(*pair, sweeping) for pair in pairs.items()))

    @cache
    def composed(*choices: str) -> Any:
        return _composed(choices, config_dir)

    def preset(overrides: Sequence[Override]) -> Any:
        return composed(*(_choice(o, groups[o.key]) for o in overrides if o.key in groups))

    calls, is_sweep = [], multirun
    with _hydra():
        for own in swept(typed, multirun):
            params = preset(own).hydra.sweeper.params or {}
            left = {key.lstrip("+"): _spelled(v) for key, v in params.items()}
            left = {key: value for key, value in left.items() if key not in typed}
            is_sweep |= bool(left)
            for further in swept(left, sweeping=True):
                calls.append(_call(preset([*own, *further]), [*own, *further], resolve))
    _check_keys(calls)
    return Request(calls, is_sweep)


def as_yaml(config: dict[str, Any]) -> str:
    """Return a configuration as `--cfg` prints it."""
    return OmegaConf.to_yaml(config)


@contextmanager
def _hydra() -> Iterator[None]:
    for group, table in GROUPS.items():
        for name in table:
            ConfigStore.instance().store(name, {"name": name}, group)
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    except (HydraException, OmegaConfBaseException) as error:
        problem = str(error).strip().splitlines()[0]
        for key in ("hydra/launcher", "hydra/sweeper"):
            if key in problem:
                raise _not_offered(key) from error
        raise UserError(f"{problem}; see credal-exp --help") from error


def _choice(override: Override, known: Sequence[str]) -> str:
    """Return the choice in a group, for Hydra."""
    key, name = override.key, override.value
    if name is None or (key == "ensemble" and is_own(name)):
        return f"{key}=null"
    if name not in known:
        raise UserError(unknown(key, name, [*known, "module:name"] if key == "ensemble" else known))
    return f"{key}={name}"


def _composed(choices: Sequence[str], config_dir: Path | None) -> Any:
    """Return what the presets say, with Hydra's own settings."""
    path = []
    if config_dir:
        folder = QuotedString(f"file://{config_dir.absolute()}", Quote.single).with_quotes()
        path = [f"hydra.searchpath=[{folder}]"]
    config = compose("config", [*path, *(c for c in choices if not c.endswith("=null"))], True)
    for key, usual in (("run", "outputs/${now"), ("sweep", "multirun/${now")):
        unresolved: Any = OmegaConf.to_container(config.hydra[key])
        if not unresolved["dir"].startswith(usual):
            raise _not_offered(f"hydra.{key}.dir")
    return config


def _spelled(value: Any) -> str:
    return "null" if value is None else str(value)


def _call(composed: Any, typed: Sequence[Override], resolve: bool) -> Call:
    preset: Any = OmegaConf.to_container(composed)
    del preset["hydra"]
    for group in GROUPS:
        if not isinstance(given := preset.get(group), dict):
            preset[group] = {"name": given} if given else {}
    chosen = next((o.value for o in typed if o.key == "ensemble"), None)
    if target := preset["ensemble"].pop(TARGET, None):
        preset["ensemble"] = {} if chosen else preset["ensemble"] | {"name": _with_colon(target)}
    if chosen and is_own(chosen):
        preset["ensemble"]["name"] = chosen

    usual = dict(flattened(defaults_for(preset)))
    changed = {key: value for key, value in flattened(preset) if value != usual.get(key)}
    given = changed | {override.key: override.value for override in typed}
    given["ensemble"] = preset["ensemble"].get("name")
    for group, implied in options_of("task", usual["task.name"]).implied_by(given).items():
        preset[group] = implied | preset[group]
    defaults = defaults_for(preset)
    if any(override.key == "task" for override in typed):  # the preset may be another task's
        preset["task"] = {key: v for key, v in preset["task"].items() if key in defaults["task"]}
    config = OmegaConf.merge(defaults, preset)
    for key, value, _ in typed:
        if key not in (*GROUPS, "experiment") and _takes(defaults, preset, key):
            OmegaConf.update(config, key, value, merge=False)
    plain: Any = OmegaConf.to_container(config, resolve=resolve)
    return Call(plain, typed, frozenset(changed))


def _with_colon(target: str) -> str:
    return target if ":" in target else ":".join(target.rsplit(".", 1))


def _keys(config: dict[str, Any]) -> list[str]:
    """Return the keys that can be typed for a job."""
    groups = [f"{group}.{key}" for group in GROUPS for key in config[group] if key != "name"]
    return ["experiment", *config, *groups]


def _takes(defaults: dict[str, Any], preset: dict[str, Any], key: str) -> bool:
    is_argument = key.startswith("ensemble.") and is_own(defaults["ensemble"]["name"])
    return is_argument or key in _keys(defaults) or key in dict(flattened(preset))


def _check_keys(calls: list[Call]) -> None:
    """Raise for a typed key that no job has."""
    known = list(dict.fromkeys(key for call in calls for key in _keys(call.config)))
    nested = {
        key for call in calls for key, _ in flattened(call.config) if not key.endswith(".name")
    }
    for key in (override.key for call in calls for override in call.typed):
        if key not in known and key not in nested:
            raise UserError(unknown("key", key, known))


def _not_offered(key: str) -> UserError:
    part = key.replace("/", ".").split(".")[1]
    way = OUR_WAY.get(part, "see the manual's page on the command")
    return UserError(f"Hydra's {key} is not offered: {way}")
