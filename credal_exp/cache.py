"""A folder of finished computations, which several processes can share."""

import hashlib
import io
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credal_exp.drafts import write_whole

Arrays = dict[str, NDArray[Any]]


def source_digest(files: Iterable[Path]) -> str:
    """Return a digest that changes when any of these files does."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()


class Keys:
    """Makes keys of values, from all that they hold but dataclasses' fields with `compare=False`.

    It reads each array or dataclass once, however many keys it is part of, so those must not change
    in the meantime.
    """

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, str]] = {}  # keeping an object keeps its id its own

    def of(self, *causes: object) -> str:
        """Return the key of a result that depends on `causes` and on nothing else."""
        content = io.BytesIO()
        _Describer(content, self._key_of_part).dump(causes)
        return hashlib.sha1(content.getbuffer()).hexdigest()

    def _key_of_part(self, part: Any) -> str | None:
        if id(part) in self._known:
            return self._known[id(part)][1]
        if isinstance(part, np.ndarray) and part.dtype.kind in "biuf":
            values = hashlib.sha1(np.ascontiguousarray(part).data).hexdigest()
            key = self.of(part.dtype.str, part.shape, values)
        elif is_dataclass(part) and not isinstance(part, type):
            key = self.of(type(part), [getattr(part, f.name) for f in fields(part) if f.compare])
        else:
            return None
        self._known[id(part)] = part, key
        return key


class _Describer(pickle.Pickler):
    """Spells out values. A part for which `key_of` gives a key is represented by that."""

    def __init__(self, file: io.BytesIO, key_of: Callable[[Any], str | None]) -> None:
        super().__init__(file, protocol=5)
        self.fast = True  # equal values are spelled alike, whether or not they are one object
        self.key_of = key_of

    def persistent_id(self, obj: Any) -> str | None:
        return self.key_of(obj)


@dataclass(frozen=True)
class Cache:
    """Named arrays under a key. With no folder, nothing is kept.

    Entries are `.npz` files: they carry checksums, and reading one runs no code.
    """

    folder: Path | None = None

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
