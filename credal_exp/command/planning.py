"""Planning one job, and finding the keys that have no effect on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from credal_exp.command.composing import Call
from credal_exp.command.groups import checked
from credal_exp.errors import UserError
from credal_exp.options.base import Options
from credal_exp.options.shared import Settings
from credal_exp.run.folder import check_writable
from credal_exp.run.stored import CIRCUMSTANCES
from credal_exp.tasks.plans import Plan, Task

ALWAYS_WELCOME = ("task", "experiment", "seed", "source", *CIRCUMSTANCES)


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
