"""From a command line to each job's configuration.

Hydra composes the presets. The options' own defaults go beneath them, and what was typed on top.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from credal_exp.command.groups import GROUPS, defaults_for, options_of, text_keys
from credal_exp.command.help import CONF, presets
from credal_exp.command.overrides import Grammar, Override, key_and_value
from credal_exp.credal.checks import unknown
from credal_exp.credal.distances import DISTANCES
from credal_exp.credal.rules import RULES
from credal_exp.data.catalogue import CATALOGUE
from credal_exp.errors import UserError
from credal_exp.run.stored import flattened
from credal_exp.settings.own_methods import TARGET, is_own

OUR_WAY = {
    "run": "name the folder with out=",
    "sweep": "name the folder with out=",
    "launcher": "use n_jobs= for this machine's cores, and backend=dask for a cluster",
    "sweeper": "sweep with -m, or with hydra.sweeper.params in a preset",
}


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
    tables = {"dataset": [*CATALOGUE], "distance": [*DISTANCES], "rule": [*RULES]}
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
        raise UserError(unknown(key, name, [*known, *["module:name"] * (key == "ensemble")]))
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

    defaults = defaults_for(preset)
    usual = dict(flattened(defaults))
    changed = frozenset(key for key, value in flattened(preset) if value != usual.get(key))
    given = {*changed, *(override.key for override in typed)}
    defaults["task"] |= options_of("task", defaults["task"]["name"]).implied_by(given)
    config = OmegaConf.merge(defaults, preset)
    for key, value, _ in typed:
        if key not in (*GROUPS, "experiment") and _takes(defaults, preset, key):
            OmegaConf.update(config, key, value, merge=False)
    plain: Any = OmegaConf.to_container(config, resolve=resolve)
    return Call(plain, typed, changed)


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
