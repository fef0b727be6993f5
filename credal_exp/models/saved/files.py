"""A saved model's two files: `model.json`, with the format and a digest, and `model.npz`."""

import hashlib
import json
import os
import time
import zipfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.drafts import Moves, claimed, draft_in
from credal_exp.errors import UserError
from credal_exp.models.base import SetClassifier
from credal_exp.models.saved.format import FORMAT, Saved
from credal_exp.models.saved.packing import SAVABLE, from_format_1, pack, unpack_model

TEXT, ARRAYS = "model.json", "model.npz"
SAVING_SECONDS = 60  # how long a save waits for another one
SWAPPING_SECONDS = 1  # how long a load waits for a save to put its second file in place


class _Mismatch(ValueError):
    """The two files do not belong together."""


def save_model(model: SetClassifier, folder: str | os.PathLike[str]) -> None:
    """Save a fitted classifier, with its schema, as arrays and text.

    Parameters
    ----------
    model : classifier
        A fitted `CalibratedSetClassifier`, or a `CredalClassifier`, `NDCClassifier` or
        `CautiousForest` on the compiled `Forest` or the calibrated pool. Its rule, distance and
        utility must be built-in ones.
    folder : path
        Where `model.json` and `model.npz` are written, in place of any that are there. They hold
        some of the training rows, so guard them as you do those.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_iris
    >>> from credal_exp import CalibratedSetClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> with TemporaryDirectory() as folder:
    ...     save_model(CalibratedSetClassifier().fit(X, y), folder)
    ...     load_model(folder).predict(X[:2])
    array([0, 0])
    """
    saved = Saved.of(model)
    arrays: Arrays = {}
    tree = pack(saved, arrays)
    try:
        unpack_model(tree, arrays)
    except ValueError as error:
        raise UserError(f"this model cannot be saved ({error}): {SAVABLE}") from error
    write_files(tree, arrays, Path(folder).expanduser())


def load_model(folder: str | os.PathLike[str]) -> SetClassifier:
    """Return the classifier that `save_model` or `task=train` has saved. It runs no stored code.

    Parameters
    ----------
    folder : path
        The folder with `model.json` and `model.npz`.

    Returns
    -------
    classifier
        The fitted classifier. Its `classes_` keep their stored order, and any `cost` is a data
        frame that names them. One that the command trained has its labels as text.

    Raises
    ------
    ValueError
        If the files are missing, damaged, or from a later release, or if they would unpack to more
        than their own size.

    Examples
    --------
    >>> load_model("nowhere")
    Traceback (most recent call last):
    credal_exp.errors.UserError: nowhere has no model.json; task=train or save_model writes one
    """
    return read_model(Path(folder).expanduser()).classifier()


def write_files(tree: Any, arrays: dict[str, Any], folder: Path) -> None:
    """Write a packed model. If that fails, any earlier one stays as it is."""
    with claimed(folder, SAVING_SECONDS), draft_in(folder) as draft:
        with (draft / ARRAYS).open("w+b") as file:
            np.savez(file, **arrays)
            digest = _digest(tree, file)
        record = {"format": FORMAT, "credal-exp": version("credal-exp"), "digest": digest}
        (draft / TEXT).write_text(json.dumps(record | {"model": tree}, indent=1) + "\n", "ascii")
        with Moves(draft) as moves:
            for name in (ARRAYS, TEXT):
                moves.discard(folder / name)
                moves.move(draft / name, folder / name)


def read_model(folder: Path) -> Saved:
    """Return a saved model, once all of it has been checked."""
    deadline = time.monotonic() + SWAPPING_SECONDS
    try:
        while os.path.exists(folder) and time.monotonic() < deadline:
            with suppress(FileNotFoundError, _Mismatch):
                return _read(folder)
            time.sleep(0.01)
        return _read(folder)
    except UserError:
        raise
    except Exception as error:  # damage shows as a dozen different errors
        if not os.path.exists(folder / TEXT):
            message = f"{folder} has no {TEXT}; task=train or save_model writes one"
            raise UserError(message) from None
        raise UserError(f"the model in {folder} is damaged: {error}") from error


def _read(folder: Path) -> Saved:
    with (folder / TEXT).open("rb") as text, (folder / ARRAYS).open("rb") as file:
        record = json.load(text)
        if record["format"] > FORMAT:
            raise UserError(
                f"the model in {folder} is in the newer format {record['format']}; "
                "upgrade credal-exp"
            )
        if record["digest"] != _digest(record["model"], file):
            raise _Mismatch(f"{TEXT} or {ARRAYS} has changed since they were saved")
        _check_size(record["model"], file, text.tell() + file.tell())
        file.seek(0)
        with np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
    tree = from_format_1(record["model"], arrays) if record["format"] == 1 else record["model"]
    try:
        return _tried(unpack_model(tree, arrays))
    except UserError as error:  # of a part, which says nothing of the folder
        raise ValueError(error) from error


def _check_size(tree: Any, file: BinaryIO, limit: int) -> None:
    """Raise if anything would take more bytes than the files do. Saving compresses nothing."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    size = max(unpacked, tree["n_features"], np.dtype(tree["class_type"]).itemsize)
    if size > limit:
        raise ValueError(
            f"it would unpack to {size:,} bytes, and the limit is its files' own size, {limit:,}"
        )


def _tried(saved: Saved) -> Saved:
    """Return the model if its parts fit each other. NumPy checks that: one row tries them all."""
    row: Any = np.zeros((1, saved.n_features))
    if saved.schema is not None:
        row = saved.schema.row_of(np.full(len(saved.schema.features_), -2.0))
    saved.model.predict_set(row)
    saved.model.unfamiliarity(row)
    saved.classifier()
    return saved


def _digest(tree: Any, file: Any) -> str:
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps(tree).encode())
    return digest.hexdigest()
