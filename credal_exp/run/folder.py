"""Writing the run folder. A run arrives in it whole, and nothing in it is ever lost."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from credal_exp.drafts import DRAFT_PREFIX, Moves, draft_in, why_unwritable
from credal_exp.errors import UserError
from credal_exp.run.stored import EARLIER, FORMAT, RECORD, result_settings, stored_record

RESULTS = (".csv", ".parquet", ".json", ".npz")  # other files only show what these hold


def check_writable(folder: Path, key: str) -> None:
    """Raise if files could not be written into `folder`."""
    if reason := why_unwritable(folder):
        raise UserError(f"cannot write to {folder}: {reason}; pass another {key}=")


def check_stays(folder: Path, out: Path) -> None:
    """Raise if a run into `out` would move away the `folder` that it reads."""
    if folder.resolve() in (path.resolve() for path in (out, *_jobs_in(out))):
        raise UserError(f"this run reads {folder}, and would replace it; pass another out=")


def draft_of(folder: Path) -> AbstractContextManager[Path]:
    """Return an empty folder in which to prepare the files for `folder`, which is `claimed`."""
    for abandoned in folder.glob(f"{DRAFT_PREFIX}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    return draft_in(folder)


@dataclass(frozen=True)
class Destination:
    """A run's `folder`. A sweep's jobs have theirs inside its `top` one, where its summary goes.
    `finished` are those that it has written by then."""

    folder: Path
    top: Path
    finished: tuple[Path, ...] = ()

    def publish(self, draft: Path, record: dict[str, Any], is_rebuild: bool) -> list[str]:
        """Move all of the draft's files into the folder, or none, and return notes for the user.

        An earlier run or sweep makes way, unless this one repeats it.
        """
        earlier, notes = stored_record(self.folder), []
        files = {path.name: _digest(path) for path in sorted(draft.iterdir())}
        listed = earlier["files"] | files if is_rebuild else files
        record = {"format": FORMAT, **record, "files": listed}
        text = json.dumps(record, indent=2, ensure_ascii=False)
        (draft / RECORD).write_text(text + "\n", "utf-8", errors="backslashreplace")
        with Moves(draft) as moves:
            if not is_rebuild and self._is_taken(record):
                notes.append(f"The earlier run in {self.top} is now in {self._set_aside(moves)}.")
            return [*notes, *_move_in(moves, self.folder, [*files, RECORD], listed)]

    def _earlier_jobs(self) -> list[Path]:
        """Return the jobs in the top folder that belong with what this run replaces."""
        is_sweep = self.folder != self.top or bool(self.finished)
        had_jobs = any(each["folder"].isdigit() for each in stored_record(self.top).get("runs", ()))
        return _jobs_in(self.top) if is_sweep or had_jobs else []

    def _is_taken(self, record: dict[str, Any]) -> bool:
        """Return whether the top folder holds results that would not belong with this run's."""
        if self.folder == self.top and set(self._earlier_jobs()) - set(self.finished):
            return True
        earlier = stored_record(self.folder) or stored_record(self.top)
        return bool(earlier) and not _repeats(record, earlier)

    def _set_aside(self, moves: Moves) -> Path:
        """Move the earlier run to a new folder under `earlier`, and return that.

        The jobs that this sweep has repeated so far belong to both.
        """
        spares = (self.top / EARLIER / str(n) for n in count(1))
        spare = next(path for path in spares if not os.path.lexists(path))
        record = stored_record(self.top)
        for job in self._earlier_jobs():
            if job in self.finished:
                copy = shutil.copytree(job, moves.draft / job.name, symlinks=True)
                moves.move(copy, spare / job.name)
            else:
                moves.move(job, spare / job.name)
        for path in sorted(self.top.iterdir(), key=lambda path: path.name == RECORD):
            if record and path.name in (*record["files"], RECORD) and path.is_file():
                moves.move(path, spare / path.name)
        return spare


def _jobs_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("[0-9]*") if p.name.isdigit() and stored_record(p))


def _move_in(moves: Moves, folder: Path, names: list[str], listed: dict[str, Any]) -> Iterator[str]:
    """Move a draft's files into `folder`, in place of those of any run that is still there.

    Any other file that is in the way, or one that was edited, gets a new name, with a note.
    """
    owned = stored_record(folder).get("files", {})
    owned = owned | {RECORD: _digest(folder / RECORD)} if owned else {}
    for path in sorted(folder.glob("*")):
        is_stale = path.name in owned and path.name not in (*listed, RECORD)
        if is_stale and _digest(path) == owned[path.name]:
            moves.discard(path)
    for name in names:
        path = folder / name
        if path.exists() and _digest(path) not in (owned.get(name, ""), listed.get(name, "")):
            spares = (path.with_stem(f"{path.stem}.kept-{n}") for n in count(1))
            spare = next(spare for spare in spares if not spare.exists())
            moves.move(path, spare)
            yield f"{path} was not written by a run, and is now {spare.name}."
        moves.discard(path)
        moves.move(moves.draft / name, path)


def _repeats(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Return whether a run has an earlier one's settings and data, and its results.

    The results also tell of what a record does not, such as edited costs, new rows or methods.
    """
    ours, theirs = result_settings(new["config"]), result_settings(old["config"])
    results = {name: digest for name, digest in old["files"].items() if name.endswith(RESULTS)}
    return (
        all(ours.get(key, value) == value for key, value in theirs.items())
        and new["datasets"] == old.get("datasets")
        and results.items() <= new["files"].items()
    )


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
