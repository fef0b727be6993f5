"""The keys that choose a group of options, and the whole configuration that follows from them."""

import textwrap
from collections.abc import Iterator, Mapping
from inspect import get_annotations
from typing import Any

from pydantic import ValidationError

from credal_exp.command.compare import Compare, as_typed
from credal_exp.command.help import TASK_TITLES, preset_title, presets
from credal_exp.credal.checks import unknown
from credal_exp.errors import UserError
from credal_exp.options.base import Options
from credal_exp.options.ensembles import ENSEMBLES, OwnEnsembleOptions
from credal_exp.options.own_methods import is_own
from credal_exp.options.shared import BACKENDS, Settings
from credal_exp.tasks import PROTOCOLS

INDENT, WIDTH = 36, 100


class Report(Options):
    """Rebuild the tables, figures and page of the run in `out`."""

    name: str


TASKS: dict[str, type[Options]] = {**PROTOCOLS, "compare": Compare, "report": Report}
GROUPS: dict[str, Mapping[str, type[Options]]] = {
    "task": TASKS,
    "ensemble": ENSEMBLES,
    "backend": BACKENDS,
}
USUAL = {"task": "setvalued", "ensemble": "forest", "backend": "local"}


def options_of(group: str, name: str) -> type[Options]:
    """Return the options of one choice in a group."""
    if group == "ensemble" and is_own(name):
        return OwnEnsembleOptions
    if name not in GROUPS[group]:
        raise UserError(unknown(group, name, GROUPS[group]))
    return GROUPS[group][name]


def defaults_for(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the default of every key, for the task, ensemble and backend that `config` names."""
    named = {group: config[group]["name"] for group in GROUPS if "name" in config.get(group, ())}
    task = options_of("task", named.get("task", USUAL["task"]))
    shared = {**USUAL, **Settings.defaults(), **getattr(task, "shared_defaults", {}), **named}
    for group in GROUPS:
        name = shared.pop(group)
        shared[group] = {"name": name, **options_of(group, name).defaults()}
    return shared


def text_keys() -> dict[str, bool]:
    """Return the keys that are taken as typed, and whether each takes a list."""
    return Settings.text_options() | {
        f"{group}.{name}": takes_list
        for group, table in GROUPS.items()
        for options in table.values()
        for name, takes_list in options.text_options().items()
    }


def checked(config: dict[str, Any]) -> tuple[Options, Settings]:
    """Return the task and the settings of a configuration, or raise for a wrong key or value."""
    groups = {
        group: _checked(options_of(group, config[group]["name"]), config[group], f"{group}.")
        for group in GROUPS
    }
    task, shared = groups.pop("task"), {k: v for k, v in config.items() if k != "task"}
    return task, _checked(Settings, shared | groups, "")


def _checked[Checked: Options](
    model: type[Checked], values: dict[str, Any], prefix: str
) -> Checked:
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        name = f"{prefix}{first['loc'][0]}"
        if first["type"] == "extra_forbidden":
            known = [prefix + key for key in model.defaults()]
            raise UserError(unknown("key", name, known)) from error
        problem = first["msg"].removeprefix("Value error, ").replace("Input", "it")
        raise UserError(f"{name}={first['input']}: {problem}") from error


def options_text(config: dict[str, Any]) -> str:
    """Return the options of the task, the ensemble and the backend that `config` names."""
    defaults, name = defaults_for(config), config["task"]["name"]
    lines = [f"task={name}: {TASK_TITLES[name]}"]
    lines += _described(options_of("task", name), defaults["task"], "task.")
    lines += ["", "for all tasks, where they have an effect:", *_described(Settings, defaults, "")]
    for group in ("ensemble", "backend"):
        choices: dict[str, Any] = {
            **GROUPS[group],
            **({"module:name": OwnEnsembleOptions} if group == "ensemble" else {}),
        }
        chosen = defaults[group]["name"]
        lines += ["", f"{group}= takes:", *(_line(n, _title(c)) for n, c in choices.items())]
        if own := list(_described(options_of(group, chosen), defaults[group], f"{group}.")):
            lines += ["", f"with {group}={chosen}:", *own]
    lines += ["", "experiment= takes:", *(_line(n, preset_title(n)) for n in presets("experiment"))]
    return "\n".join(lines)


def _described(options: type[Options], defaults: dict[str, Any], prefix: str) -> Iterator[str]:
    """Yield the options that a class defines itself, and then those that it inherits."""
    fields = options.model_fields
    for name in dict.fromkeys(name for cls in options.__mro__ for name in get_annotations(cls)):
        if name in fields and (description := fields[name].description):
            yield _line(f"{prefix}{name}={as_typed(defaults[name])}", description)


def _title(options: type[Options]) -> str:
    return str(options.__doc__).splitlines()[0]


def _line(head: str, text: str) -> str:
    body = textwrap.fill(text, WIDTH, initial_indent=" " * INDENT, subsequent_indent=" " * INDENT)
    head = f"  {head} "
    return head + body[len(head) :] if len(head) <= INDENT else f"{head.rstrip()}\n{body}"
