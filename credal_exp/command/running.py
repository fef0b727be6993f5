"""Running all jobs of a command line: where each writes, and the summary of a sweep."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path

from credal_exp.command.compare import Compare, comparison, runs_in
from credal_exp.command.composing import Request
from credal_exp.command.groups import defaults_for
from credal_exp.command.jobs import Job, Rebuild
from credal_exp.command.planning import Planned, check_typed_keys, planned
from credal_exp.errors import UserError
from credal_exp.run.compiling import announced_compilation
from credal_exp.run.driver import Say
from credal_exp.run.folder import check_writable, claimed
from credal_exp.run.stored import CIRCUMSTANCES, Run

RUNS = Path("results", "runs")


def run_all(request: Request, program: Sequence[str], command: str, say: Say) -> None:
    """Check every job, and then run them. In a sweep, job i writes to the folder i under its `out`.

    `program` is what a job's own command line starts with, and `command` the whole one.
    """
    plans = [planned(call) for call in request.calls]
    check_typed_keys(plans)
    with ExitStack() as stack, announced_compilation(say):
        needs_folder = not all(each.settings.out for each in plans)
        new = stack.enter_context(_new_folder()) if needs_folder else RUNS
        tops = [each.settings.out or new for each in plans]
        jobs = [
            _job(each, top / str(number) if request.is_sweep and each.plan else top, program)
            for number, (each, top) in enumerate(zip(plans, tops, strict=True))
        ]
        for top in dict.fromkeys(tops):
            stack.enter_context(claimed(top))
        for job in jobs:
            with nullcontext() if job.out in tops else claimed(job.out):
                job.run(say)
        for top in dict.fromkeys(tops):
            own = (job for job, its in zip(jobs, tops, strict=True) if its == top != job.out)
            if swept := [job for job in own if isinstance(job, Job)]:
                _summary(swept, top, command).run(say)


def _job(each: Planned, out: Path, program: Sequence[str]) -> Job | Rebuild:
    """Return the job that writes to `out`."""
    plan, given = each.plan, each.settings.out
    if isinstance(each.task, Compare):
        plan = comparison(runs_in(each.task.runs, out), out, defaults_for)
    if plan is None:
        if given is None:
            raise UserError("name the run to rebuild: task=report out=FOLDER")
        Run.open(out)
        return Rebuild(each.settings, out)
    typed = {o.key: str(o) for o in each.call.typed if each.reads(o.key)}
    config = each.call.config
    if given and given != out:
        typed["out"], config = f"out={out}", config | {"out": str(out)}
    return Job(config, shlex.join([*program, *typed.values()]), each.settings, plan, out)


def _summary(jobs: Sequence[Job], top: Path, command: str) -> Job:
    """Return the comparison of a sweep's finished jobs."""
    folders, first = [job.out for job in jobs], jobs[0]
    config = {key: first.config[key] for key in CIRCUMSTANCES} | {"out": str(top)}
    config["task"] = {"name": "compare", "runs": [folder.name for folder in folders]}
    plan = comparison(runs_in(folders, top), top, defaults_for)
    return replace(first, config=config, command=command, plan=plan, out=top)


@contextmanager
def _new_folder() -> Iterator[Path]:
    """Yield a new folder under `RUNS`, which is removed again if nothing is written to it."""
    check_writable(RUNS, "out")
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in count():
        with suppress(FileExistsError):
            folder = RUNS / (f"{stamp}_{attempt}" if attempt else stamp)
            folder.mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()
