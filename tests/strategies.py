"""Members with the features that break things: zeros, ties, duplicates, one member, two classes."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def members(draw, most_members=9, most_classes=5):
    """Return one row's (M, K) members."""
    M, K = draw(st.integers(1, most_members)), draw(st.integers(2, most_classes))
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    leaf = draw(st.sampled_from([1, 2, 4, 6, 12, None]))
    if leaf is None:
        points = random.dirichlet(np.ones(K), M)
    else:  # as a tree's leaves give them
        points = random.multinomial(leaf, random.dirichlet(np.full(K, 2.0)), M) / leaf
    return points[random.integers(M, size=M)] if draw(st.booleans()) else points


def costs(n_classes):
    """Return 0/1 loss, or a matrix of small integers, which makes ties."""
    cells = st.lists(st.integers(0, 4), min_size=n_classes**2, max_size=n_classes**2)
    return st.none() | cells.map(lambda c: np.reshape(c, (n_classes, n_classes)).astype(float))


def weights(n_members):
    """Return no weights, or small integers of which some may be 0."""
    return st.none() | st.lists(st.integers(0, 3), min_size=n_members, max_size=n_members).filter(
        any
    )
