"""Bags of hashed words, against a plain way to cut text into tokens."""

import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from credal_exp import words

CELLS = st.text("abAB1é語😀 .,-\n\u3000+", max_size=12)


def table_of(rows):
    return pa.table([pa.array(c, pa.large_string()) for c in zip(*rows, strict=True)], ["a", "b"])


def bucket(token, salt):
    state = salt << 32
    for byte in token.encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state * 0x9E3779B97F4A7C15 % 2**64 >> 44


def tokens(cell):
    """Return a cell's words with their pairs, and its pieces."""
    text = unicodedata.normalize("NFKD", cell).lower()
    own = "".join(" " if unicodedata.category(c)[0] in "PZC" else c for c in text).split()
    runs = {f" {w} "[i : i + n] for w in own for i in range(len(w) + 1) for n in range(1, 5)}
    return {*own, *map(" ".join, pairwise(own))}, {run for run in runs if len(run.encode()) >= 3}


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4))
def test_bags_hold_the_words_pairs_and_pieces_of_each_cell(rows):
    for row, bag in zip(rows, words.bags_of(table_of(rows)), strict=True):
        kinds = [kind for cell in row for kind in tokens(cell)]
        expected = {
            bucket(t, i + 1): len(kind) ** -0.5 for i, kind in enumerate(kinds) for t in kind
        }
        found = dict(zip(bag.indices.tolist(), bag.data, strict=True))
        assert found.keys() == expected.keys()
        # A token that is forgotten within a cell counts twice, which shrinks the others a little.
        assert_allclose([found[b] for b in expected], list(expected.values()), rtol=0.1)


def test_a_word_that_one_row_has_gets_no_weight():
    text = table_of([("red", ""), ("red", ""), ("quixotic", "")])
    weights = words.fit_weights(text, 1, lambda bags, _: np.ones((bags.shape[1], 1)))
    assert weights(text)[:, 0].astype(bool).tolist() == [True, True, False]


def test_blocks_and_slices_change_no_result(monkeypatch):
    text = table_of([(f"word {i % 7} of {i % 3}", "x" * (i % 4)) for i in range(50)])
    weights = words.main_directions(text, 3)
    whole = weights(text)
    monkeypatch.setattr(words, "BLOCK_BYTES", 100)
    assert_allclose(weights(pa.concat_tables([text[:9], text[9:]])[5:]), whole[5:])
