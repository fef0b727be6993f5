"""Writing the run folder. Files arrive in it whole, and nothing in it is ever lost."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from credal_exp.errors import UserError
from credal_exp.locations import why_unwritable
from credal_exp.run.stored import FORMAT, RECORD, result_settings, stored_record

DRAFT_PREFIX = ".credal-exp-draft-"
EARLIER = "earlier"


def check_writable(folder: Path, key: str) -> None:
    """Raise if files could not be written into `folder`."""
    if reason := why_unwritable(folder):
        raise UserError(f"cannot write to {folder}: {reason}; pass another {key}=")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, or raise if one is there.

    The lock lies beside the folder where it can, so that a run that fails creates no folder.
    """
    real = folder.resolve()
    home = real if why_unwritable(real.parent) else real.parent
    created = [path for path in (home, *home.parents) if not path.exists()]
    path = home / f".credal-exp-{hashlib.sha256(os.fsencode(real.name)).hexdigest()[:16]}.lock"
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UserError(
            f"another run is writing to {folder}; wait for it, or pass another out="
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
            for empty in created:
                empty.rmdir()
        lock.release()


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, on the same disk, in which to prepare the files for `publish`."""
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.glob(f"{DRAFT_PREFIX}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as draft:
        yield Path(draft)


def publish(draft: Path, folder: Path, record: dict[str, Any], is_rebuild: bool) -> list[str]:
    """Move the draft's files into `folder`, with `run.json` last, and return notes for the user.

    An earlier run makes way, unless this one repeats it. Any other file that is in the way, or
    one that was edited, gets a new name.
    """
    earlier, notes = stored_record(folder), []
    files = {path.name: _digest(path) for path in sorted(draft.iterdir())}
    listed = earlier["files"] | files if is_rebuild else files
    text = json.dumps({"format": FORMAT, **record, "files": listed}, indent=2, ensure_ascii=False)
    (draft / RECORD).write_text(text + "\n", "utf-8", errors="backslashreplace")

    if earlier and not is_rebuild and not _repeats(record | {"files": files}, earlier):
        notes.append(f"The earlier run in {folder} is now in {_set_aside(folder, earlier)}.")
        earlier = {}
    owned = earlier.get("files", {}) | ({RECORD: _digest(folder / RECORD)} if earlier else {})
    for name in [*files, RECORD]:
        path = folder / name
        if path.exists() and _digest(path) not in (owned.get(name, ""), files.get(name, "")):
            spares = (path.with_stem(f"{path.stem}.kept-{n}") for n in count(1))
            spare = path.rename(next(spare for spare in spares if not spare.exists()))
            notes.append(f"{path} was not written by a run, and is now {spare.name}.")
        (draft / name).replace(path)
    for path in folder.iterdir():
        is_stale = path.name not in (*listed, RECORD) and path.name in owned
        if is_stale and _digest(path) == owned[path.name]:
            path.unlink()
    return notes


def _repeats(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Return whether a run has an earlier one's settings and data, and its numbers.

    The numbers also tell of what a record does not, such as edited costs, new rows or methods.
    """
    ours, theirs = result_settings(new["config"]), result_settings(old["config"])
    numbers = {name: digest for name, digest in old["files"].items() if name.endswith(".csv")}
    return (
        all(ours.get(key, value) == value for key, value in theirs.items())
        and new["datasets"] == old.get("datasets")
        and numbers.items() <= new["files"].items()
    )


def _set_aside(folder: Path, record: dict[str, Any]) -> Path:
    """Move a run's files to a new folder under `earlier`, and return that."""
    spare = next(path for n in count(1) if not os.path.lexists(path := folder / EARLIER / str(n)))
    spare.mkdir(parents=True)
    for path in sorted(folder.iterdir(), key=lambda path: path.name == RECORD):
        if path.name in (*record["files"], RECORD) and path.is_file():
            path.rename(spare / path.name)
    return spare


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
