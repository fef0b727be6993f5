"""The `credal-exp` command.

Hydra composes behind an argparse front. That way every job of a sweep is checked before the
first one runs, a mistake ends in one message, and `--help` imports nothing heavy.
"""

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from credal_exp.command.help import overview
from credal_exp.errors import UserError
from credal_exp.run.launching import environment, prepare_workers
from credal_exp.wording import printable

PROGRAM = "credal-exp"
WITHOUT_WORKERS = {"n_jobs=1", "task=predict", "task=train", "task=decide"}


def main(argv: Sequence[str] | None = None, when_loaded: Callable[[], object] | None = None) -> int:
    """Run the command, and return its exit status. `when_loaded` is called after the imports."""
    words, parser = sys.argv[1:] if argv is None else argv, _parser()
    arguments = parser.parse_intermixed_args(words)
    if arguments.help and not arguments.overrides:
        parser.print_help()
        return 0
    try:
        with environment():
            _run(arguments, shlex.join([PROGRAM, *words]), when_loaded)
    except UserError as error:
        return _fail(str(error))
    except OSError as error:  # a full disk, most often
        return _fail(f"{error}. Earlier results are untouched; mend that, and run again")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Credal ensembling: set-valued prediction, reject option and active learning.",
        epilog=overview().replace("%", "%%"),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value")
    add("-h", "--help", action="store_true", help="this screen; after task=NAME, its options")
    add("-m", "--multirun", action="store_true", help="run every combination of key=a,b,c")
    add("-c", "--cfg", choices=["job"], help="print the configuration, and run nothing")
    add("--resolve", action="store_true", help="with --cfg, fill in the interpolations")
    add("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder with your own presets")
    return parser


def _run(
    arguments: argparse.Namespace, command: str, when_loaded: Callable[[], object] | None
) -> None:
    if not (arguments.cfg or arguments.help or WITHOUT_WORKERS.intersection(arguments.overrides)):
        prepare_workers()
    from credal_exp.command.composing import as_yaml, request
    from credal_exp.command.groups import options_text
    from credal_exp.command.jobs import run_all

    if when_loaded:
        when_loaded()
    resolve, folder = arguments.resolve or not arguments.cfg, arguments.config_dir
    wanted = request(arguments.overrides, arguments.multirun, folder, resolve)
    if arguments.help:
        _say(options_text(wanted.calls[0].config))
    elif arguments.cfg:
        _say("---\n".join(as_yaml(call.config) for call in wanted.calls).rstrip())
    else:
        run_all(wanted, [PROGRAM, *(["-cd", str(folder)] if folder else [])], command, _say)


def _say(message: str) -> None:
    from tqdm import tqdm

    encoding = sys.stdout.encoding or "utf-8"
    try:
        tqdm.write(printable(message).encode(encoding, "replace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` has seen enough, but the run's files are still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> int:
    print(f"{PROGRAM}: error: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return 2
