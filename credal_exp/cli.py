"""The `credal-exp` command: Hydra's overrides in, checked jobs out.

Hydra composes behind an argparse front. That way every job of a sweep is checked before the
first one runs, a mistake ends in one message, and `--help` imports nothing heavy.
"""

import argparse
import csv
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from credal_exp.command.help import CONF, GROUPS, choices, keys_and_examples
from credal_exp.errors import UserError
from credal_exp.run.launching import environment, prepare_workers

# Hydra's grammar would reject or misread many paths and column names, so these are taken as typed.
TEXT_LIST_KEYS = ("dataset", "categorical", "ignore", "task.keep")
TEXT_KEYS = (
    *TEXT_LIST_KEYS,
    *(
        "target",
        "sheet",
        "encoding",
        "out",
        "data_dir",
        "cache_dir",
        "note",
        "backend.address",
        "backend.certificate",
    ),
    *("task.input", "task.labels", "task.cost", "task.model", "task.fallback"),
)


def main(argv: Sequence[str] | None = None, when_loaded: Callable[[], object] = int) -> int:
    """Run the command, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)
    try:
        with environment():
            _run(arguments, when_loaded)
    except UserError as error:
        return _fail(str(error))
    except OSError as error:  # a full disk, most often
        return _fail(f"{error}. Earlier results are untouched; mend that, and run again")
    return 0


def _fail(message: str) -> int:
    print(f"credal-exp: error: {' '.join(message.splitlines())}", file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="credal-exp",
        description="Credal ensembling: set-valued prediction, reject option and active learning.",
        epilog=keys_and_examples().replace("%", "%%"),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value")
    add("-m", "--multirun", action="store_true", help="run every combination of key=a,b,c")
    add("-c", "--cfg", choices=["job"], help="print the configuration, and run nothing")
    add("--resolve", action="store_true", help="with --cfg, fill in the interpolations")
    add("-cd", "--config-dir", type=Path, help="a folder with presets of your own, as in conf/")
    return parser


def configuration(overrides: Sequence[str]) -> dict[str, Any]:
    """Return the configuration of a single job."""
    ((_, config),) = _configurations(overrides, multirun=False, config_dir=None, resolve=True)
    return config


def _run(arguments: argparse.Namespace, when_loaded: Callable[[], object]) -> None:
    resolve = arguments.resolve or not arguments.cfg
    calls = _configurations(arguments.overrides, arguments.multirun, arguments.config_dir, resolve)
    if arguments.cfg:
        from omegaconf import OmegaConf

        print("---\n".join(OmegaConf.to_yaml(config) for _, config in calls), end="")
        return

    if any(config["n_jobs"] != 1 for _, config in calls):
        prepare_workers()
    from credal_exp.command.jobs import prepare, run_all
    from credal_exp.run.compiling import announced_compilation

    when_loaded()
    jobs = [prepare(config, command) for command, config in calls]
    with announced_compilation(_say):
        run_all(jobs, arguments.multirun, _say)


def _configurations(
    overrides: Sequence[str], multirun: bool, config_dir: Path | None, resolve: bool
) -> list[tuple[str, Any]]:
    """Return each job's own command line, and its configuration."""
    from hydra import initialize_config_dir
    from hydra.errors import HydraException
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    if config_dir and not config_dir.is_dir():
        raise UserError(f"--config-dir: there is no folder {config_dir}")
    start, calls = ["credal-exp", *(["-cd", str(config_dir)] if config_dir else [])], []
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            for call in product(*(_alternatives(override, multirun) for override in overrides)):
                config = _compose([for_hydra for _, for_hydra in call], config_dir)
                command = shlex.join([*start, *(typed for typed, _ in call)])
                calls.append((command, OmegaConf.to_container(config, resolve=resolve)))
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(f"{str(error).strip().splitlines()[0]}; see credal-exp --help") from error
    return calls


def _say(message: str) -> None:
    from tqdm import tqdm

    encoding = sys.stdout.encoding or "utf-8"
    try:
        tqdm.write(message.encode(encoding, "replace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` has seen enough, but the run's files are still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _alternatives(override: str, multirun: bool) -> list[tuple[str, str]]:
    """Return each value that an override sweeps over: as a user would type it, and for Hydra."""
    from hydra.core.override_parser.overrides_parser import OverridesParser

    key, equals, value = override.partition("=")
    if not equals:
        raise UserError(f"{override!r} is not of the form key=value; see credal-exp --help")
    if key.lstrip("+") in TEXT_KEYS:
        is_sweep = multirun and not value.startswith("[") and not os.path.exists(value)
        values = _split(value) if is_sweep else [value]
        return [(f"{key}={one}", f"{key}={_as_text(key, one)}") for one in values]
    parsed = OverridesParser.create().parse_override(override)
    if not parsed.is_sweep_override():
        return [(override, override)]
    if not multirun:
        raise UserError(f"{override} is a sweep: add -m, or write a list as '{key}=[{value}]'")
    return [(f"{key}={one}",) * 2 for one in parsed.sweep_string_iterator()]


def _as_text(key: str, value: str) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    if value in ("null", ""):
        return "null"
    is_list = value[0] + value[-1] == "[]" and not os.path.exists(value)
    if is_list and key.lstrip("+") in TEXT_LIST_KEYS:
        return "[" + ",".join(_as_text("", item) for item in _split(value[1:-1])) + "]"
    is_quoted = len(value) > 1 and value[0] + value[-1] in ("''", '""')
    return QuotedString(value[1:-1] if is_quoted else value, Quote.single).with_quotes()


def _split(items: str) -> list[str]:
    quote = '"' if '"' in items else "'"
    return [
        item.strip() for item in next(csv.reader([items], quotechar=quote, skipinitialspace=True))
    ]


def _compose(overrides: list[str], config_dir: Path | None) -> Any:
    """Compose a configuration, refusing any key or choice that does not exist."""
    from hydra import compose
    from omegaconf import OmegaConf

    groups = (
        [f"hydra.searchpath=[{_as_text('', f'file://{config_dir.absolute()}')}]"]
        if config_dir
        else []
    )
    values: list[str] = []
    for override in overrides:
        # Every key exists already, so Hydra's "+" for a new one could only hide a misspelling.
        key, _, value = override.lstrip("+").partition("=")
        if key in GROUPS:
            known = choices(key) + (choices(key, config_dir) if config_dir else [])
            _check_known(key, value, known)
        (groups if key in GROUPS else values).append(f"{key}={value}")
    config = compose("config", groups)
    if not values:
        return config
    keys = [*GROUPS, *_keys(OmegaConf.to_container(config))]
    for override in values:
        _check_known("key", override.partition("=")[0], keys)
    return compose("config", groups + values)


def _check_known(what: str, name: str, known: list[str]) -> None:
    if name not in known:
        from credal_exp.credal.checks import unknown

        raise UserError(unknown(what, name, known))


def _keys(config: Any, prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
        elif key != "name":
            yield prefix + key
