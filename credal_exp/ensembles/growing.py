"""Growing scikit-learn's random forest, tree for tree, in compiled code.

Only the paper's case is covered: Gini, bootstrap, and numeric features without gaps. To give the
same trees, the random draws, their order and the rounding of the criterion all follow
scikit-learn. The speed comes from never sorting: features are ranked once for the whole forest.

A tree's training rows are *entries*: 64-bit words of row (32 bits), class (24) and bootstrap
count (8). Indices are unsigned where it matters, which spares Numba's test for negative ones.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import uint64
from numpy.typing import NDArray

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel

Words = NDArray[np.uint64]
Ranks = NDArray[np.uint32]
Columns = NDArray[np.float32]

SAME_VALUE = np.float32(1e-7)
EPSILON = float(np.finfo(np.float64).eps)
SEED_RANGE = 2**31 - 1
FEW_CLASSES = 16
NO_DRAWS = np.empty((0, 0), np.uint8)


class Nodes(NamedTuple):
    """All trees of a forest, each in depth-first order: a left child follows its parent.

    Leaf i has the lines `starts[i]` to `starts[i + 1]` of `shares`. A line has the shares of the
    classes from its `first_class` on: all of them if they are few, and else one that is not 0.
    """

    roots: Ints
    feature: NDArray[np.int32]  # −1 in a leaf
    link: NDArray[np.int32]  # the right child; in a leaf, the leaf's number
    threshold: Floats
    gaps_go_left: Bools
    starts: Ints  # (leaves + 1,)
    first_class: NDArray[np.uint32]
    shares: Floats  # (lines, K) or (lines, 1)
    size: Floats  # (leaves,), bootstrap repeats included
    # (M, n + 1): how often each tree drew each row, and a spare column. It is never saved.
    draws: NDArray[np.uint8] = NO_DRAWS


class Problem(NamedTuple):
    """The (P, n) features, their ranks, the classes, and the limits of `grow_forest`."""

    columns: Columns
    ranks: Ranks
    y: Ints
    n_classes: int
    leaf: int
    tried: int
    depth: int


class Scratch(NamedTuple):
    """Working memory, shared by all nodes.

    A node's entries lie in one of three buffers. The others take the feature being tried and the
    best one so far, whose order is also the partition into the two children.
    """

    entries: Words  # (3, n + 1)
    keys: Ranks
    bits: Words
    totals: Ints  # the node's class counts
    left: Ints  # those left of a cut
    features: Ints  # a permutation, with the known constants in front
    constants: Ints


def grow_forest(
    columns: Columns,
    y: Ints,
    n_classes: int,
    seeds: Ints,
    leaf: int,
    tried: int,
    depth: int,
    threads: int,
) -> Nodes:
    """Return a tree for each seed on (P, n) `columns`.

    A leaf has at least `leaf` distinct rows, a split tries `tried` features, and no tree is
    deeper than `depth`.
    """
    problem = Problem(columns, _ranks(columns.argsort()), y, n_classes, leaf, tried, depth)
    grow = partial(_grow_some, problem)
    if threads == 1:
        return grow(seeds)
    with ThreadPoolExecutor(threads) as pool:
        return _joined(list(pool.map(grow, np.array_split(seeds, threads))))


def _joined(groves: list[Nodes]) -> Nodes:
    n_nodes = n_leaves = n_lines = 0
    for number, grove in enumerate(groves):
        grove.roots[:] += n_nodes
        grove.link[:] += np.where(grove.feature < 0, n_leaves, n_nodes)
        groves[number] = grove._replace(starts=grove.starts[min(number, 1) :] + n_lines)
        n_nodes, n_leaves = n_nodes + len(grove.link), n_leaves + len(grove.size)
        n_lines += len(grove.shares)
    return Nodes._make(map(np.concatenate, zip(*groves, strict=True)))


def _grow_some(problem: Problem, seeds: Ints) -> Nodes:
    (P, n), K = problem.columns.shape, problem.n_classes
    scratch = Scratch(
        entries=np.empty((3, n + 1), np.uint64),
        keys=np.empty(n, np.uint32),
        bits=np.zeros((2, n // 64 + 1), np.uint64),
        totals=np.empty(K, np.intp),
        left=np.empty(K, np.intp),
        features=np.empty(P, np.intp),
        constants=np.empty(P, np.intp),
    )
    # Room for the largest possible trees costs nothing until it is written to.
    leaves = len(seeds) * max(1, n // problem.leaf)
    lines, width = (leaves, K) if K <= FEW_CLASSES else (len(seeds) * n + 1, 1)
    nodes = Nodes(
        roots=np.empty(len(seeds), np.intp),
        feature=np.empty(2 * leaves, np.int32),
        link=np.empty(2 * leaves, np.int32),
        threshold=np.empty(2 * leaves),
        gaps_go_left=np.empty(2 * leaves, np.bool_),
        starts=np.empty(leaves + 1, np.intp),
        first_class=np.empty(lines, np.uint32),
        shares=np.empty((lines, width)),
        size=np.empty(leaves),
        draws=np.empty((len(seeds), n + 1), np.uint8),
    )
    n_nodes, n_leaves = _grow(nodes, problem, scratch, seeds)
    return nodes._replace(
        feature=nodes.feature[:n_nodes],
        link=nodes.link[:n_nodes],
        threshold=nodes.threshold[:n_nodes],
        gaps_go_left=nodes.gaps_go_left[:n_nodes],
        starts=nodes.starts[: n_leaves + 1],
        first_class=nodes.first_class[: nodes.starts[n_leaves]],
        shares=nodes.shares[: nodes.starts[n_leaves]],
        size=nodes.size[:n_leaves],
    )


@kernel
def _bootstrap(seed: int, counts: NDArray[np.uint8]) -> int:
    """Count the draws of `RandomState(seed).randint(0, n, n)`; slot n takes the rejected ones.

    Return the splitter's seed, `RandomState(seed).randint(0, 2**31 - 1)`. This is NumPy's
    Mersenne Twister and masked rejection: Numba's own would disturb the caller's random state.
    """
    n = len(counts) - 1
    state, draws = np.empty(2 * 624, np.uint32), np.empty(624, np.uint32)
    word = seed
    for i in range(624):
        state[624 + i] = word
        word = (1812433253 * (word ^ (word >> 30)) + i + 1) & 0xFFFFFFFF
    mask = 0
    while mask < n - 1:
        mask = 2 * mask + 1
    counts[:] = 0
    drawn, splitter_seed = 0, SEED_RANGE
    while drawn < n:
        for i in range(624):
            state[i] = state[624 + i]
        for i in range(624):
            word = (state[i] & 0x80000000) | (state[i + 1] & 0x7FFFFFFF)
            state[624 + i] = word = state[i + 397] ^ (word >> 1) ^ ((word & 1) * 0x9908B0DF)
            word ^= word >> 11
            word ^= (word << 7) & 0x9D2C5680
            word ^= (word << 15) & 0xEFC60000
            draws[i] = word ^ (word >> 18)
        for i in range(624):
            draw = draws[i]
            if splitter_seed == SEED_RANGE:
                splitter_seed = draw & SEED_RANGE
            counts[uint64(min(draw & mask, n))] += 1
            drawn += draw & mask < n
            if drawn == n:
                break
    return splitter_seed or 1


@kernel
def _ranks(order: Ints) -> Ranks:
    ranks = np.empty(order.shape, np.uint32)
    for f in range(order.shape[0]):
        for rank in range(order.shape[1]):
            ranks[f, order[f, rank]] = rank
    return ranks


@kernel
def _grow(nodes: Nodes, problem: Problem, scratch: Scratch, seeds: Ints) -> tuple[int, int]:
    """Fill `nodes`, depth first and left first, and return the numbers of nodes and of leaves."""
    columns, entries, totals, n = problem.columns, scratch.entries, scratch.totals, len(problem.y)
    n_nodes = n_leaves = n_lines = nodes.starts[0] = 0
    width = nodes.shares.shape[1]
    for tree in range(len(seeds)):
        counts = nodes.draws[tree]
        random, end = _bootstrap(seeds[tree], counts), 0
        for row in range(n):
            entries[0, end] = row << 32 | problem.y[row] << 8 | counts[row]
            end += counts[row] > 0
        scratch.features[:] = np.arange(len(columns))
        nodes.roots[tree] = n_nodes
        stack = [(0, 0, end, 0, 0, -1)]
        while stack:
            home, start, end, depth, n_constant, right_of = stack.pop()
            if right_of >= 0:
                nodes.link[right_of] = n_nodes
            weight, square = _tally(entries, home, start, end, totals)
            feature = cut = -1
            if end - start >= 2 * problem.leaf and depth < problem.depth and square < weight**2:
                feature, cut, home, score, n_constant, random = _best_split(
                    problem, scratch, home, start, end, n_constant, random
                )
                is_useless = feature >= 0 and score + weight - square / weight < 1e-6 * weight
                if is_useless and _worsens(entries, home, start, cut, totals, scratch.left, n):
                    feature = -1
            nodes.feature[n_nodes] = feature
            if feature < 0:
                nodes.link[n_nodes], nodes.size[n_leaves] = n_leaves, weight
                nodes.threshold[n_nodes], nodes.gaps_go_left[n_nodes] = 0, False
                for first in range(0, len(totals), width):
                    nodes.first_class[n_lines] = first
                    for k in range(width):
                        nodes.shares[n_lines, k] = totals[first + k] / weight
                    n_lines += width > 1 or totals[first] > 0
                n_leaves += 1
                nodes.starts[n_leaves] = n_lines
            else:
                below = columns[feature, entries[home, cut - 1] >> uint64(32)]
                above = columns[feature, entries[home, cut] >> uint64(32)]
                nodes.threshold[n_nodes] = np.float64(below) / 2 + np.float64(above) / 2
                nodes.gaps_go_left[n_nodes] = cut - start > end - cut
                stack.append((home, cut, end, depth + 1, n_constant, n_nodes))
                stack.append((home, start, cut, depth + 1, n_constant, -1))
            n_nodes += 1
    return n_nodes, n_leaves


@kernel
def _best_split(
    problem: Problem, scratch: Scratch, home: int, start: int, end: int, known: int, random: int
) -> tuple[int, int, int, float, int, int]:
    """Return the best feature (or −1), its cut, the buffer that is in its order, its score, the
    number of features now known to be constant, and the generator's state.

    Features are drawn without replacement. The `known` constants lie at the front, where drawing
    one uses up a visit, and the features already tried at the back.
    """
    columns, ranks, leaf = problem.columns, problem.ranks, problem.leaf
    entries, keys, bits, totals, left, features, constants = scratch
    best, cut, best_feature, best_home, trial = -np.inf, 0, -1, home, (home + 1) % 3
    untried, visited, redrawn, found = len(features), 0, 0, 0
    while untried > known + found and (visited < problem.tried or visited <= found + redrawn):
        visited += 1
        random = _xorshift(random)
        j = redrawn + (random & SEED_RANGE) % (untried - found - redrawn)
        if j < known:
            features[j], features[redrawn] = features[redrawn], features[j]
            redrawn += 1
            continue
        j += found
        f = features[j]
        _arrange(entries, home, trial, start, end, ranks, f, keys, bits)
        least = columns[f, entries[trial, start] >> uint64(32)]
        if columns[f, entries[trial, end - 1] >> uint64(32)] <= least + SAME_VALUE:
            features[j], features[known + found] = features[known + found], f
            found += 1
            continue
        untried -= 1
        features[j], features[untried] = features[untried], f
        score, place = _best_cut(entries, trial, start, end, columns, f, leaf, totals, left, best)
        if place:
            best, cut, best_feature, best_home = score, place, f, trial
            trial = 3 - home - trial
    for j in range(known):
        features[j] = constants[j]
    for j in range(known, known + found):
        constants[j] = features[j]
    return best_feature, cut, best_home, best, known + found, random


@kernel
def _xorshift(state: int) -> int:
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ ((state << 5) & 0xFFFFFFFF)


@intrinsic
def _popcount(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@kernel
def _tally(entries: Words, home: int, start: int, end: int, totals: Ints) -> tuple[int, int]:
    """Count the classes into `totals`, and return the counts' sum and their sum of squares."""
    for k in range(len(totals)):
        totals[k] = 0
    for i in range(start, end):
        entry = np.intp(entries[uint64(home), uint64(i)])
        totals[uint64(entry >> 8 & 0xFFFFFF)] += entry & 0xFF
    weight = square = 0
    for k in range(len(totals)):
        weight += totals[k]
        square += totals[k] * totals[k]
    return weight, square


@kernel
def _arrange(
    entries: Words,
    home: int,
    target: int,
    start: int,
    end: int,
    ranks: Ranks,
    f: int,
    keys: Ranks,
    bits: Words,
) -> None:
    """Copy a node's entries to another buffer in the order of feature `f`.

    An entry's place is the number of smaller ranks in the node. A large node reads that off a
    bitset of its ranks; a small one, for which the bitset would be mostly empty, just counts.
    """
    m, n_words = end - start, bits.shape[1]
    source, to, first, feature = uint64(home), uint64(target), uint64(start), uint64(f)
    if m * m < 4 * n_words:
        for i in range(m):
            keys[i] = ranks[feature, entries[source, first + uint64(i)] >> uint64(32)]
        for i in range(m):
            place = 0
            for j in range(m):
                place += keys[j] < keys[i]
            entries[to, first + uint64(place)] = entries[source, first + uint64(i)]
        return
    for i in range(m):
        keys[i] = key = ranks[feature, entries[source, first + uint64(i)] >> uint64(32)]
        bits[0, key >> uint64(6)] |= uint64(1) << (key & uint64(63))
    before = first
    for word in range(n_words):
        bits[1, word] = before
        before += _popcount(bits[0, word])
    for i in range(m):
        slot, smaller = keys[i] >> uint64(6), (uint64(1) << (keys[i] & uint64(63))) - uint64(1)
        entry = entries[source, first + uint64(i)]
        entries[to, bits[1, slot] + _popcount(bits[0, slot] & smaller)] = entry
    for word in range(n_words):
        bits[0, word] = 0


@kernel
def _best_cut(
    entries: Words,
    home: int,
    start: int,
    end: int,
    columns: Columns,
    f: int,
    leaf: int,
    totals: Ints,
    left: Ints,
    best: float,
) -> tuple[float, int]:
    """Return the score and place of the best cut of ordered entries; place 0 if not above `best`.

    Gini needs only each side's weight and sum of squared counts, which are updated in integers.
    """
    weight = square_right = square_left = weight_left = cut = 0
    for k in range(len(totals)):
        left[k] = 0
        weight += totals[k]
        square_right += totals[k] * totals[k]
    source, feature = uint64(home), uint64(f)
    bar = (max(best, -weight) + weight) * (1 - 1e-9)
    entry: Any = np.intp(entries[source, uint64(start)])
    value = columns[feature, uint64(entry >> 32)]
    for i in range(start + 1, end - leaf + 1):
        label, count = uint64(entry >> 8 & 0xFFFFFF), entry & 0xFF
        growth = count * (2 * left[label] + count)
        square_left += growth
        square_right += growth - 2 * count * totals[label]
        left[label] += count
        weight_left += count
        entry, previous = np.intp(entries[source, uint64(i)]), value
        value = columns[feature, uint64(entry >> 32)]
        a, b = float(weight_left), float(weight - weight_left)
        # A test without division spares nearly all cuts the exact formula. Taking a minimum
        # folds the test for equal values into it, which alone would be an unpredictable branch.
        promise = square_left * b + square_right * a - bar * a * b
        if min(promise, np.float64(value - (previous + SAME_VALUE))) > 0 and i - start >= leaf:
            score = -b * _gini(square_right, b) - a * _gini(square_left, a)
            if score > best:
                best, cut, bar = score, i, (score + weight) * (1 - 1e-9)
    return best, cut


@kernel
def _gini(square: int, weight: float) -> float:
    return 1.0 - square / (weight * weight)


@kernel
def _worsens(
    entries: Words, home: int, start: int, cut: int, totals: Ints, left: Ints, n: int
) -> bool:
    """Return whether a cut's gain rounds to below 0, for which scikit-learn makes a leaf."""
    a, square_left = _tally(entries, home, start, cut, left)
    b = square_right = square = 0
    for k in range(len(totals)):
        b += totals[k] - left[k]
        square_right += (totals[k] - left[k]) ** 2
        square += totals[k] ** 2
    w = float(a + b)
    gain = _gini(square, w) - b / w * _gini(square_right, b) - a / w * _gini(square_left, a)
    return w / n * gain + EPSILON < 0
