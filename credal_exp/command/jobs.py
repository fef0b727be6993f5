"""The jobs of a command line: planning each, where it writes, and the summary of a sweep."""

import platform
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from typing import Any

from credal_exp.cache import Cache
from credal_exp.command.compare import Compare, comparison, runs_in
from credal_exp.command.composing import Call, Request
from credal_exp.command.groups import checked, defaults_for
from credal_exp.drafts import claimed
from credal_exp.errors import UserError
from credal_exp.options.base import Options
from credal_exp.options.shared import Settings
from credal_exp.report.build import build_report
from credal_exp.run import driver, workers
from credal_exp.run.csv_files import write_table
from credal_exp.run.driver import Say
from credal_exp.run.folder import Destination, check_stays, check_writable, draft_of
from credal_exp.run.stored import CIRCUMSTANCES, Run
from credal_exp.run.units import COMPUTING_LIBRARIES
from credal_exp.run.workers import announced_compilation
from credal_exp.tasks.plans import Plan, Task

ALWAYS_WELCOME = ("task", "experiment", "seed", "source", *CIRCUMSTANCES)
RUNS = Path("results", "runs")


@dataclass(frozen=True)
class Planned:
    """A call with its checked options, and its plan if its task is a protocol."""

    call: Call
    task: Options
    settings: Settings
    plan: Plan | None
    read: frozenset[str]

    def reads(self, key: str) -> bool:
        """Return whether a key has an effect on this job, or is about where and how it runs."""
        group, *names = key.removesuffix(".name").split(".")
        if names and group == "backend":
            return names[0] in self.call.config[group]
        return (group in ALWAYS_WELCOME and not names) or ".".join([group, *names[:1]]) in self.read


def planned(call: Call) -> Planned:
    """Return a job's plan, or raise for whatever is wrong with its options or its data."""
    task, settings = checked(call.config)
    if settings.out:
        check_writable(settings.out, "out")
    if folder := settings.cache_of("units").folder:
        check_writable(folder, "cache_dir")
    if not isinstance(task, Task):
        task.read(*task.defaults())
    try:
        plan = task.plan(settings) if isinstance(task, Task) else None
    except ValueError as error:  # the library's own checks of its input
        raise UserError(str(error)) from error
    # Asking for the ensemble's options reads it, so that comes last.
    read = settings.were_read() | {f"task.{name}" for name in task.were_read()}
    read |= {f"ensemble.{name}" for name in settings.ensemble.were_read()}
    job = Planned(call, task, settings, plan, frozenset(read))
    typed = {override.key for override in call.typed}
    if plan and (idle := sorted(key for key in call.preset_keys - typed if not job.reads(key))):
        note = f"The preset's {', '.join(idle)} had no effect on this run."
        return replace(job, plan=replace(plan, notes=[*plan.notes, note]))
    return job


def check_typed_keys(jobs: Sequence[Planned]) -> None:
    """Raise for a typed key that no job reads."""
    for job in jobs:
        for key, _, spelled in job.call.typed:
            if not any(other.reads(key) for other in jobs):
                raise UserError(
                    f"{key}={spelled} has no effect on this run of "
                    f"task={job.call.config['task']['name']}, so leave it out{_meaning(job, key)}"
                )


def _meaning(job: Planned, key: str) -> str:
    group, _, name = key.rpartition(".")
    options = {"": job.settings, "task": job.task, "ensemble": job.settings.ensemble}.get(group)
    reason = options.why_unread(name) if options else None
    return f" ({key}: {reason})" if reason else ""


@dataclass(frozen=True)
class Job:
    """A plan, the command line that asks for it alone, and the folder that it writes."""

    config: dict[str, Any]
    command: str
    settings: Settings
    plan: Plan
    out: Destination

    def run(self, say: Say) -> None:
        """Compute the plan, and write the run folder."""
        start, settings, plan = time.perf_counter(), self.settings, self.plan
        notes = [*filter(None, [settings.note]), *plan.notes]
        for note in notes:
            say(note)
        cache = Cache() if plan.solo else settings.cache_of("units")
        backend = workers.in_this_process if plan.solo else settings.backend.build(settings.n_jobs)
        results = driver.compute(plan.units, backend, cache, say)
        tables = plan.summarise(results)
        remarks = list(plan.remarks(results, tables))
        del results
        for remark in remarks:
            say(remark)
        record = {
            "command": self.command,
            "date": datetime.now().astimezone().isoformat(timespec="seconds"),
            "config": self.config,
            "datasets": list(plan.inputs),
            **plan.facts,
            "notes": notes + remarks,
            "versions": _versions(),
            "seconds": round(time.perf_counter() - start, 1),
        }
        with draft_of(self.out.top) as draft:
            for name in list(tables):
                write_table(tables.pop(name), draft, name)
            plan.write(draft)
            # A solo plan has few figures, and starting workers would take longer than those do.
            n_jobs = 1 if plan.solo else settings.n_jobs
            _report(Run(draft, record), draft, self.out, n_jobs, say)


@dataclass(frozen=True)
class Rebuild:
    """`task=report`: the tables, figures and page of the run in `out`, anew."""

    settings: Settings
    out: Destination

    def run(self, say: Say) -> None:
        """Rebuild the report."""
        stored = Run.open(self.out.folder)
        try:
            with draft_of(stored.folder) as draft:
                _report(stored, draft, self.out, self.settings.n_jobs, say)
        except UserError, OSError:
            raise
        except Exception as error:  # a damaged file can trip the report anywhere
            raise UserError(f"the run in {stored.folder} is damaged: {error!r}") from error


def _report(run: Run, draft: Path, out: Destination, n_jobs: int, say: Say) -> None:
    drawing = partial(workers.on_this_machine, n_jobs=n_jobs, compile_first=False)
    summary = build_report(run, draft, drawing)
    for note in out.publish(draft, run.record, is_rebuild=run.folder == out.folder):
        say(note)
    say(f"\n{summary}\n\nReport: {out.folder / 'report.html'}")


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("credal-exp", *COMPUTING_LIBRARIES, "pandas", "torch", "transformers"):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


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
            finished = tuple(job.out.folder for job in swept[top])
            jobs.append(job := _job(each, Destination(folder, top, finished), program))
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
    return Job(config, command, first.settings, plan, Destination(top, top, tuple(folders)))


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
