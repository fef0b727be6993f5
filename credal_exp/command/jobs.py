"""A job is one configuration: checked and planned first, and only then run."""

import platform
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from credal_exp.cache import Cache
from credal_exp.errors import UserError
from credal_exp.evaluation.plans import Plan
from credal_exp.report.build import build_report
from credal_exp.run import driver, workers
from credal_exp.run.csv_files import write_table
from credal_exp.run.driver import Say
from credal_exp.run.folder import Destination, draft_of
from credal_exp.run.stored import Run
from credal_exp.run.units import COMPUTING_LIBRARIES
from credal_exp.settings.shared import Settings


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
            _report(Run(draft, record), draft, self.out, settings.n_jobs, say)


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
        except (UserError, OSError):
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
