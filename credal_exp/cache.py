"""A folder of finished computations, which several processes can share."""

import hashlib
import io
import pickle
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def source_digest(files: Iterable[Path]) -> str:
    """Return a digest that changes when any of these files does."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Call `write` on a scratch file and move it to `path`, which is never half-written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        write(draft)
        draft.replace(path)


class _Describer(pickle.Pickler):
    """Spells out values for a key. An object that has a `digest` is represented by that."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.fast = True  # equal values are spelled alike, whether or not they are one object

    def persistent_id(self, obj: Any) -> str | None:
        return digest if isinstance(digest := getattr(obj, "digest", None), str) else None


@dataclass(frozen=True)
class Cache:
    """Named arrays under a key. With no folder, nothing is kept.

    Entries are `.npz` files: they carry checksums, and reading one runs no code.
    """

    folder: Path | None = None

    @staticmethod
    def key(*causes: object) -> str:
        """Return the key of a result that depends on `causes` and on nothing else."""
        content = io.BytesIO()
        _Describer(content).dump(causes)
        return hashlib.sha1(content.getbuffer()).hexdigest()

    def load(self, key: str) -> Arrays | None:
        """Return the entry, or None if it is absent or damaged."""
        if self.folder is None:
            return None
        try:
            with (self.folder / f"{key}.npz").open("rb") as file, np.load(file) as entry:
                return {name: entry[name] for name in entry["_names"].tolist()}
        except Exception:  # damage shows as a dozen different errors, and all mean a miss
            return None

    def store(self, key: str, arrays: Arrays) -> None:
        """Keep `arrays` under `key`."""
        if self.folder is not None:
            entry: dict[str, Any] = {"_names": list(arrays), **arrays}
            write_whole(self.folder / f"{key}.npz", lambda draft: np.savez(draft, **entry))

    def fetch(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """Return the entry, computing and storing it first if need be."""
        arrays = self.load(key)
        if arrays is None:
            arrays = compute()
            self.store(key, arrays)
        return arrays
