"""A saved model's two files: `model.json`, with the format and a digest, and `model.npz`."""

import hashlib
import json
import os
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.errors import UserError
from credal_exp.predictors.base import EnsembleSetClassifier
from credal_exp.predictors.saved.contents import Saved
from credal_exp.predictors.saved.format import FORMAT
from credal_exp.predictors.saved.packing import SAVABLE, from_format_1, pack, unpack_model

TEXT, ARRAYS = "model.json", "model.npz"


def save_model(model: EnsembleSetClassifier, folder: str | os.PathLike[str]) -> None:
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
    write_model(Saved.of(model), Path(folder).expanduser())


def load_model(folder: str | os.PathLike[str]) -> EnsembleSetClassifier:
    """Return the classifier that `save_model` or `task=train` has saved. It runs no stored code.

    Parameters
    ----------
    folder : path
        The folder with `model.json` and `model.npz`.

    Returns
    -------
    classifier
        The fitted classifier. One that the command trained has its labels as text, and finds a
        data frame's columns by name, whatever other columns there are.

    Raises
    ------
    ValueError
        If the files are missing, damaged, or from a later release.

    Examples
    --------
    >>> load_model("nowhere")
    Traceback (most recent call last):
    credal_exp.errors.UserError: nowhere has no model.json; task=train or save_model writes one
    """
    return read_model(Path(folder).expanduser()).classifier()


def write_model(saved: Saved, folder: Path) -> None:
    """Write the two files. If that fails, any earlier model stays as it is."""
    arrays: Arrays = {}
    tree = pack(saved, arrays)
    try:
        unpack_model(tree, arrays)
    except ValueError as error:
        raise UserError(f"this model cannot be saved ({error}): {SAVABLE}") from error
    write_files(tree, arrays, folder)


def write_files(tree: Any, arrays: dict[str, Any], folder: Path) -> None:
    """Write a packed model."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        draft = Path(scratch)
        np.savez(draft / ARRAYS, **arrays)
        head = {"format": FORMAT, "credal-exp": version("credal-exp")}
        record = head | {"digest": _digest(tree, draft), "model": tree}
        (draft / TEXT).write_text(json.dumps(record, indent=1) + "\n", "ascii")
        for name in (ARRAYS, TEXT):
            (draft / name).replace(folder / name)


def read_model(folder: Path) -> Saved:
    """Return a saved model, once all of it has been checked."""
    if not os.path.exists(folder / TEXT):
        raise UserError(f"{folder} has no {TEXT}; task=train or save_model writes one")
    try:
        record = json.loads((folder / TEXT).read_bytes())
        if (stored := record["format"]) <= FORMAT:
            return _checked(record, folder)
    except Exception as error:  # damage shows as a dozen different errors
        raise UserError(f"the model in {folder} is damaged: {error}") from error
    raise UserError(f"the model in {folder} is in the newer format {stored}; upgrade credal-exp")


def _checked(record: dict[str, Any], folder: Path) -> Saved:
    if record["digest"] != _digest(record["model"], folder):
        raise ValueError(f"{TEXT} or {ARRAYS} has changed since they were saved")
    tree = from_format_1(record["model"]) if record["format"] == 1 else record["model"]
    with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
        saved = unpack_model(tree, dict(arrays))
    # Whether the parts fit each other is left to NumPy, which does check: one row tries them all.
    model, row = saved.model, np.zeros((1, saved.n_features))
    model.predict_set(row)
    model.familiar.unfamiliarity(row, model.predict_proba(row))
    if saved.schema is not None and len(saved.schema.features_) != saved.n_features:
        raise ValueError("the schema has other features than the model")
    saved.classifier()
    return saved


def _digest(tree: Any, folder: Path) -> str:
    with (folder / ARRAYS).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps(tree).encode())
    return digest.hexdigest()
