"""Turning text features and gaps into plain numbers, from training rows alone."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from credal_exp.credal.arrays import Bools, Floats
from credal_exp.data.dataset import Dataset

MOST_INDICATORS = 32
SMALLEST_SPAN = 1e-3  # trees take values within 1e-7 for equal


class TableEncoder(TransformerMixin, BaseEstimator):
    """Encodes the `X` of a `Dataset`, whose columns `text` hold category codes.

    A text column becomes an indicator for each of its commonest categories, and one column with
    the rank by frequency of any others. A gap in a number column becomes the median, and the
    column gets an indicator of its gaps.
    """

    def __init__(self, text: tuple[int, ...] = ()) -> None:
        self.text = text

    def fit(self, X: Floats, y: object = None) -> Self:
        self.numbers_ = np.setdiff1d(np.arange(X.shape[1]), self.text)
        numbers = X[:, self.numbers_]
        gaps = np.isnan(numbers)
        numbers[:, gaps.all(axis=0)] = 0
        self.medians_, self.gappy_ = np.nanmedian(numbers, axis=0), gaps.any(axis=0)
        self.scales_ = np.where(_too_fine(numbers), _spans(numbers), 1)
        self.categories_ = [_by_frequency(X[:, column]) for column in self.text]
        return self

    def transform(self, X: Floats) -> Floats:
        numbers = X[:, self.numbers_]
        gaps = np.isnan(numbers)
        blocks = [np.where(gaps, self.medians_, numbers) / self.scales_, gaps[:, self.gappy_]]
        for column, categories in zip(self.text, self.categories_, strict=True):
            codes = X[:, [column]]
            blocks.append(codes == categories[:MOST_INDICATORS])
            if len(categories) > MOST_INDICATORS:
                order = categories.argsort()
                rank = order[np.searchsorted(categories[order], codes) % len(order)]
                blocks.append(np.where(categories[rank] == codes, rank, len(order)))
        return np.hstack(blocks, dtype=np.float32)


def encoder_for(data: Dataset) -> TableEncoder | None:
    """Return the encoder that a data set needs, if any."""
    text = tuple(j for j, feature in enumerate(data.features) if feature.kind == "text")
    needed = text or np.isnan(data.X).any() or _too_fine(data.X).any()
    return TableEncoder(text) if needed else None


def _by_frequency(codes: Floats) -> Floats:
    distinct, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return distinct[np.lexsort((first, -counts))]


def _spans(numbers: Floats) -> Floats:
    return np.nanmax(numbers, axis=0) - np.nanmin(numbers, axis=0)


def _too_fine(numbers: Floats) -> Bools:
    spans = _spans(numbers)
    return (spans > 0) & (spans < SMALLEST_SPAN)
