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
from credal_exp.drafts import claimed
from credal_exp.errors import UserError
from credal_exp.run.compiling import announced_compilation
from credal_exp.run.driver import Say
from credal_exp.run.folder import Destination, check_stays, check_writable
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
        swept: dict[Path, list[Job]] = {each.settings.out or new: [] for each in plans}
        jobs = []
        for number, each in enumerate(plans):
            top = each.settings.out or new
            folder = top / str(number) if request.is_sweep and each.plan else top
            jobs.append(job := _job(each, _destination(folder, top, swept[top]), program))
            if isinstance(job, Job) and folder != top:
                swept[top].append(job)
        for top in swept:
            stack.enter_context(claimed(top))
        for job in jobs:
            with nullcontext() if job.out.folder in swept else claimed(job.out.folder):
                job.run(say)
        for top, own in swept.items():
            if own:
                _summary(own, top, command).run(say)


def _destination(folder: Path, top: Path, before: Sequence[Job]) -> Destination:
    return Destination(folder, top, tuple(job.out.folder for job in before))


def _job(each: Planned, destination: Destination, program: Sequence[str]) -> Job | Rebuild:
    """Return the job that writes to a destination."""
    plan, given, out = each.plan, each.settings.out, destination.folder
    if isinstance(each.task, Compare):
        runs = runs_in(each.task.runs, out)
        for run in runs:
            check_stays(run.folder, out)
        plan = comparison(runs, out, defaults_for)
    if plan is None:
        if given is None:
            raise UserError("name the run to rebuild: task=report out=FOLDER")
        Run.open(out)
        return Rebuild(each.settings, destination)
    typed = {o.key: str(o) for o in each.call.typed if each.reads(o.key)}
    config = each.call.config
    if given and given != out:
        typed["out"], config = f"out={out}", config | {"out": str(out)}
    return Job(config, shlex.join([*program, *typed.values()]), each.settings, plan, destination)


def _summary(jobs: Sequence[Job], top: Path, command: str) -> Job:
    """Return the comparison of a sweep's finished jobs."""
    folders, first = [job.out.folder for job in jobs], jobs[0]
    config = {key: first.config[key] for key in CIRCUMSTANCES} | {"out": str(top)}
    config["task"] = {"name": "compare", "runs": [folder.name for folder in folders]}
    plan = comparison(runs_in(folders, top), top, defaults_for)
    return replace(
        first, config=config, command=command, plan=plan, out=_destination(top, top, jobs)
    )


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
