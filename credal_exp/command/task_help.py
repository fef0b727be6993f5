"""The text of `task=NAME --help`: every option of one job, with its default."""

import textwrap
from collections.abc import Iterator
from inspect import get_annotations
from typing import Any

from credal_exp.command.compare import spelled
from credal_exp.command.groups import GROUPS, defaults_for, options_of
from credal_exp.command.help import TASK_TITLES, preset_title, presets
from credal_exp.options import Options
from credal_exp.settings.own_ensemble import OwnEnsembleOptions
from credal_exp.settings.shared import Settings

INDENT, WIDTH = 36, 100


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
            yield _line(f"{prefix}{name}={spelled(defaults[name])}", description)


def _title(options: type[Options]) -> str:
    return str(options.__doc__).splitlines()[0]


def _line(head: str, text: str) -> str:
    body = textwrap.fill(text, WIDTH, initial_indent=" " * INDENT, subsequent_indent=" " * INDENT)
    head = f"  {head} "
    return head + body[len(head) :] if len(head) <= INDENT else f"{head.rstrip()}\n{body}"
