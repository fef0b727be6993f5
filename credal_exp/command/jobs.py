"""A job is one configuration: checked and planned first, and only then run."""

import platform
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from credal_exp.cache import Cache
from credal_exp.credal.checks import OutOfReachError, check_choice, unknown
from credal_exp.errors import UserError
from credal_exp.report.build import build_report
from credal_exp.run import cluster, driver, workers
from credal_exp.run.csv_files import write_csv
from credal_exp.run.driver import Say
from credal_exp.run.folder import check_writable, claimed, draft_of, publish
from credal_exp.run.stored import Run
from credal_exp.run.units import COMPUTING_LIBRARIES
from credal_exp.tasks import (
    alpha,
    decide,
    deep,
    ood,
    predict,
    reject,
    safety,
    sampling,
    setvalued,
    simplex,
)
from credal_exp.tasks.base import Plan, Task
from credal_exp.tasks.settings import Settings

Model = TypeVar("Model", bound=BaseModel)

TASKS: dict[str, type[Task]] = {
    "setvalued": setvalued.SetValued,
    "reject": reject.Reject,
    "sampling": sampling.Sampling,
    "alpha": alpha.Alpha,
    "simplex": simplex.Simplex,
    "predict": predict.Predict,
    "decide": decide.Decide,
    "deep": deep.Deep,
    "ood": ood.OutOfDistribution,
    "safety": safety.Safety,
}
RUNS = Path("results", "runs")


@dataclass(frozen=True)
class Job:
    """A plan, and the command line that asked for it."""

    config: dict[str, Any]
    command: str
    settings: Settings
    plan: Plan

    def run(self, out: Path, say: Say) -> None:
        """Compute the plan, and write the run folder `out`."""
        start = time.perf_counter()
        notes = [*filter(None, [self.settings.note]), *self.plan.notes]
        for note in notes:
            say(note)
        cache = Cache() if self.plan.solo else self.settings.cache_of("units")
        tables = self.plan.summarise(driver.compute(self.plan.units, self._backend(), cache, say))
        record = {
            "command": self.command,
            "config": self.config,
            "datasets": list(self.plan.inputs),
            "notes": notes,
            "versions": _versions(),
            "seconds": round(time.perf_counter() - start, 1),
        }
        with draft_of(out) as draft:
            for name in list(tables):
                write_csv(tables.pop(name), draft / f"{name}.csv")
            _report(Run(draft, record), draft, out, self.settings.n_jobs, say)

    def _backend(self) -> workers.Backend:
        n_jobs, backend = self.settings.n_jobs, self.settings.backend
        if self.plan.solo:
            return workers.in_this_process
        if backend.name == "local":
            return partial(workers.on_this_machine, n_jobs=n_jobs)
        return partial(
            cluster.on_cluster,
            address=backend.address,
            n_jobs=n_jobs,
            patience=backend.patience,
            certificate=backend.certificate,
        )


@dataclass(frozen=True)
class Rebuild:
    """`task=report`: the tables, figures and page of a stored run, anew."""

    settings: Settings
    stored: Run

    def run(self, out: Path, say: Say) -> None:
        """Rebuild the report in `out`."""
        with draft_of(out) as draft:
            try:
                _report(self.stored, draft, out, self.settings.n_jobs, say)
            except (UserError, OSError):
                raise
            except Exception as error:  # a file that was changed can trip the report anywhere
                raise UserError(f"the run in {out} is damaged: {error!r}") from error


def prepare(config: dict[str, Any], command: str) -> Job | Rebuild:
    """Return the job for a configuration, or raise for whatever is wrong with it or its data."""
    settings = _checked(Settings, {k: v for k, v in config.items() if k != "task"}, "")
    check_writable(settings.out or RUNS, "out")
    if settings.cache and (folder := settings.cache_of("units").folder):
        check_writable(folder, "cache_dir")
    if config["task"]["name"] == "report":
        if settings.out is None:
            raise UserError("name the run to rebuild: task=report out=FOLDER")
        return Rebuild(settings, Run.open(settings.out))
    try:
        task = TASKS[check_choice("task", config["task"]["name"], TASKS)]
        return Job(
            config, command, settings, _checked(task, config["task"], "task.").plan(settings)
        )
    except ValueError as error:  # the library's own checks of its input
        raise UserError(str(error)) from error


def run_all(jobs: list[Job | Rebuild], sweep: bool, say: Say) -> None:
    """Run the jobs. In a sweep, job i writes to the folder i under its `out`."""
    new = None if all(job.settings.out for job in jobs) else _new_folder()
    try:
        for number, job in enumerate(jobs):
            out = job.settings.out or new
            assert out is not None
            with claimed(out):
                job.run(out / str(number) if sweep else out, say)
    except OutOfReachError as error:
        raise UserError(str(error)) from error
    finally:
        with suppress(OSError):  # it is still there if it holds anything
            if new:
                new.rmdir()


def _report(run: Run, draft: Path, out: Path, n_jobs: int, say: Say) -> None:
    drawing = partial(workers.on_this_machine, n_jobs=n_jobs, compile_first=False)
    main_table = build_report(run, draft, drawing)
    for note in publish(draft, out, run.record, is_rebuild=run.folder == out):
        say(note)
    say(f"\n{main_table}\n\nReport: {out / 'report.html'}")


def _new_folder() -> Path:
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in count():
        with suppress(FileExistsError):
            folder = RUNS / (f"{stamp}_{attempt}" if attempt else stamp)
            folder.mkdir(parents=True)
            break
    return folder


def _checked(model: type[Model], values: dict[str, Any], prefix: str) -> Model:
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        key: list[str] = []
        group = values
        for part in first["loc"]:  # the rest of the path is positions in lists, and types' names
            if isinstance(group, dict) and part in group:
                key, group = [*key, str(part)], group[part]
        name = prefix + ".".join(key)
        if first["type"] == "extra_forbidden":
            raise UserError(
                unknown("key", name, [prefix + k for k in model.model_fields])
            ) from error
        problem = first["msg"].removeprefix("Value error, ").replace("Input", "it")
        raise UserError(f"{name}={first['input']}: {problem}") from error


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("credal-exp", *COMPUTING_LIBRARIES, "pandas", "torch", "transformers"):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
