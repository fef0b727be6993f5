"""Text as bags of hashed words, pairs of words and pieces of words, and weights for those.

Hashing needs no vocabulary, so a model holds none of its users' words. Saved models depend on every
detail of it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import uint64
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from credal_exp.credal.arrays import Floats, Ints, inlined, kernel
from credal_exp.threads import map_in_threads

BUCKET_BITS = 20
BUCKETS = 1 << BUCKET_BITS
SHORTEST_PIECE, LONGEST_PIECE = 3, 4  # in bytes, and in characters: one Chinese character will do
FEWEST_ROWS = 2  # that a bucket needs for a weight
MOST_WEIGHTS, MOST_WORK = 1 << 21, 1 << 27  # buckets, and bytes of training text, times outputs
BLOCK_BYTES = 1 << 20
SPACE = ord(" ")
RECENT = 1 << 12  # tokens that are remembered, so that each counts once in a cell


@dataclass(frozen=True, eq=False)
class WordWeights:
    """A linear map from text to D numbers: the (V, D) `weights` of V `buckets`."""

    buckets: Ints
    weights: Floats

    def __call__(self, text: pa.Table) -> Floats:
        def block(rows: slice) -> Floats:
            return _among(bags_of(text[rows]), self._places, len(self.buckets)) @ self.weights

        return map_in_threads(block, len(text), text.nbytes // max(len(text), 1) + 1, BLOCK_BYTES)

    @cached_property
    def _places(self) -> NDArray[np.int32]:
        return _places_of(self.buckets)


def fit_weights(
    text: pa.Table, n_outputs: int, fit: Callable[[csr_array, slice], Floats]
) -> WordWeights:
    """Return the weights that `fit` finds. It gets the TF-IDF of some rows, and which those are."""
    rows = slice(None, None, text.nbytes * max(n_outputs, 8) // MOST_WORK + 1)
    bags = bags_of(text[rows])
    counts = np.bincount(bags.indices)
    buckets = np.flatnonzero(counts >= FEWEST_ROWS)
    buckets = buckets[np.argsort(-counts[buckets], kind="stable")[: MOST_WEIGHTS // n_outputs]]
    if not len(buckets):
        return WordWeights(buckets, np.zeros((0, n_outputs)))
    bags = _among(bags, _places_of(buckets), len(buckets))
    rarity = 1 + np.log(bags.shape[0] / counts[buckets])
    bags.data *= rarity[bags.indices]
    usual_length = np.sqrt(bags.data @ bags.data / (bags.shape[0] * text.num_columns))
    bags.data /= usual_length
    return WordWeights(buckets, fit(bags, rows) * (rarity / usual_length)[:, None])


def main_directions(text: pa.Table, count: int) -> WordWeights:
    """Return the directions along which the texts differ most (latent semantic analysis)."""

    def directions(bags: csr_array, _: slice) -> Floats:
        return randomized_svd(bags, count, n_iter=2, random_state=0)[2].T

    return fit_weights(text, count, directions)


def bags_of(text: pa.Table) -> csr_array:
    """Return, as (n, `BUCKETS`), the tokens of all columns. Letter case and punctuation do not
    count. The words and pairs of a cell make a vector of length 1, and so do its pieces."""
    cells = pc.utf8_lower(pc.utf8_normalize(_row_by_row(text), "NFKD"))
    cells = pc.utf8_trim(pc.replace_substring_regex(cells, r"[\pP\pZ\pC]{2,}|[\pP\pC]", " "), " ")
    _, ends, letters = cells.buffers()
    ends = np.frombuffer(ends, np.int64, len(cells) + 1)
    tokens, weights, starts = _tokens(np.frombuffer(letters, np.uint8), ends, text.num_columns)
    return csr_array((weights, tokens, starts), (len(text), BUCKETS))


def _row_by_row(text: pa.Table) -> pa.Array:
    cells = pa.concat_arrays([column.combine_chunks() for column in text.columns])
    return cells.take(np.arange(len(cells)).reshape(text.num_columns, -1).T.ravel())


def _places_of(buckets: Ints) -> NDArray[np.int32]:
    places = np.full(BUCKETS, -1, np.int32)
    places[buckets] = np.arange(len(buckets))
    return places


def _among(bags: csr_array, places: NDArray[np.int32], count: int) -> csr_array:
    """Return the bags with a column for each bucket that has one of `count` places."""
    own = places[bags.indices]
    known = np.flatnonzero(own >= 0)
    starts = np.searchsorted(known, bags.indptr).astype(np.int32)
    return csr_array((bags.data[known], own[known], starts), (bags.shape[0], count))


@kernel
def _tokens(
    letters: NDArray[np.uint8], ends: Ints, n_columns: int
) -> tuple[NDArray[np.int32], Floats, NDArray[np.int32]]:
    """Return the buckets, their weights and each row's start, of UTF-8 cells that go row by row."""
    n_cells = len(ends) - 1
    room = LONGEST_PIECE * (ends[-1] + n_cells)
    tokens, weights = np.empty(room, np.int32), np.empty(room)
    starts, recent = np.zeros(n_cells // n_columns + 1, np.int32), np.full(RECENT, -1)
    cell = np.full(np.append(np.diff(ends), 0).max() + 2, SPACE, np.uint8)
    count = 0
    for c in range(n_cells):
        size = ends[c + 1] - ends[c] + 2  # with a space on each side
        cell[1 : size - 1], cell[size - 1] = letters[ends[c] : ends[c + 1]], SPACE
        for are_pieces in range(2 if size > 2 else 0):
            first, salt = count, uint64(2 * (c % n_columns) + are_pieces + 1) << uint64(32)
            if are_pieces:
                last = _add_pieces(cell, size, salt, tokens, first)
            else:
                last = _add_words(cell, size, salt, tokens, first)
            for token in tokens[first:last]:
                mark = (2 * c + are_pieces) * BUCKETS + token
                tokens[count] = token
                count += recent[token % RECENT] != mark
                recent[token % RECENT] = mark
            weights[first:count] = 1 / np.sqrt(count - first)
        starts[c // n_columns + 1] = count
    return tokens[:count], weights[:count], starts


@inlined
def _add_words(cell: Any, size: int, salt: Any, tokens: Any, count: int) -> int:
    word = pair = salt  # the first word has no pair, and comes twice
    for i in range(1, size):
        if cell[i] != SPACE:
            word, pair = _hashed(word, cell[i]), _hashed(pair, cell[i])
            continue
        tokens[count], tokens[count + 1] = _bucket(word), _bucket(pair)
        word, pair, count = salt, _hashed(word, SPACE), count + 2
    return count


@inlined
def _add_pieces(cell: Any, size: int, salt: Any, tokens: Any, count: int) -> int:
    """Add each run of whole characters inside a word, or with the spaces around it."""
    for start in range(size - 1):
        piece, n_characters = salt, 0
        for i in range(start, size if _starts_character(cell[start]) else 0):
            piece = _hashed(piece, cell[i])
            if i + 1 < size and not _starts_character(cell[i + 1]):
                continue
            n_characters += 1
            if i + 1 - start >= SHORTEST_PIECE:
                tokens[count], count = _bucket(piece), count + 1
            if n_characters == LONGEST_PIECE or (cell[i] == SPACE and i > start):
                break
    return count


@inlined
def _starts_character(byte: int) -> bool:
    return byte & 0xC0 != 0x80


@inlined
def _hashed(state: Any, byte: int) -> Any:
    """Return the next state of the hash function FNV-1a."""
    return (state ^ uint64(byte)) * uint64(0x100000001B3)


@inlined
def _bucket(state: Any) -> Any:
    return (state * uint64(0x9E3779B97F4A7C15)) >> uint64(64 - BUCKET_BITS)
