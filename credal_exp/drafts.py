"""Writing files so that they arrive whole and together, or not at all."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import filelock

from credal_exp.errors import UserError

DRAFT_PREFIX = ".credal-exp-draft-"


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Yield an empty folder inside `folder`, in which to prepare files for it.

    It is not one of `tempfile`'s. On Windows those give their files to the owner alone, and take
    hours to give up on a folder that cannot be written.
    """
    draft = folder / f"{DRAFT_PREFIX}{uuid4().hex[:12]}"
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Call `write` on a scratch file and move it to `path`, which is never half-written."""
    with draft_in(path.parent) as draft:
        write(draft / path.name)
        (draft / path.name).replace(path)


def why_unwritable(folder: Path) -> str | None:
    """Return why files could not be written into `folder`, if so. Nothing is left behind."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        trial = nearest / f".credal-exp-{uuid4().hex[:12]}"
        trial.touch()
        trial.unlink()
    except OSError as error:
        return error.strerror or str(error)
    return None


class Moves(ExitStack):
    """A block whose renames are all undone if it fails, as it does on Windows while another
    program has one of the files open. What it discards goes into the folder `draft`."""

    def __init__(self, draft: Path) -> None:
        super().__init__()
        self.draft = draft

    def move(self, path: Path, to: Path) -> None:
        """Rename a file or a folder to a name that is free."""
        if not to.parent.exists():
            self.make_folder(to.parent)
        path.rename(to)
        self._on_failure(lambda: to.rename(path))

    def discard(self, path: Path) -> None:
        """Remove a file, if it is there."""
        if path.is_file():
            self.move(path, self.draft / f"discarded-{uuid4().hex[:12]}")

    def make_folder(self, path: Path) -> None:
        """Create a folder, and any that lead to it."""
        if not path.parent.exists():
            self.make_folder(path.parent)
        path.mkdir()
        self._on_failure(path.rmdir)

    def _on_failure(self, undo: Callable[[], object]) -> None:
        def leave(failure: object, *_: object) -> None:
            if failure:
                undo()

        self.push(leave)


@contextmanager
def claimed(folder: Path, patience: float = 0) -> Iterator[None]:
    """Keep other writers out of `folder`, or raise if one stays there for `patience` seconds.

    The lock lies beside the folder where it can, so that a run that fails creates no folder.
    """
    real = folder.resolve()
    home = real if why_unwritable(real.parent) else real.parent
    created = [path for path in (home, *home.parents) if not path.exists()]
    path = home / f".credal-exp-{hashlib.sha256(os.fsencode(real.name)).hexdigest()[:16]}.lock"
    lock = filelock.FileLock(path, timeout=patience)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UserError(
            f"another run is writing to {folder}; wait for it, or choose another folder"
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
            for empty in created:
                empty.rmdir()
        lock.release()
