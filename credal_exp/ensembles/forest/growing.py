"""Growing scikit-learn's random forest, tree for tree, in compiled code.

Only the paper's case is covered: Gini, bootstrap, and numeric features without gaps. To give the
same trees, the random draws, their order and the rounding of the criterion all follow
scikit-learn. The speed comes from never sorting: features are ranked once for the whole forest.
A node puts its rows in order by those ranks, or, if a feature has few values, just counts them.

A tree's training rows are *entries*: 64-bit words of row (32 bits), class (24) and bootstrap
count (8). Indices are unsigned where it matters, which spares Numba's test for negative ones.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import uint64
from numpy.typing import NDArray

from credal_exp.credal.arrays import Bools, Floats, Ints, blocks, inlined, kernel
from credal_exp.rows import as_dense
from credal_exp.threads import mapped

Columns = NDArray[np.float32]

FEW_VALUES = 64
MOST_DRAWS = 160
Words = NDArray[np.uint64]

SAME_VALUE = np.float32(1e-7)
EPSILON = float(np.finfo(np.float64).eps)
SEED_RANGE = 2**31 - 1
NEARLY = 1 - 1e-9
WORTH_COUNTING = 8  # values × classes for each row, up to which counting beats ordering
FEW_CLASSES = 16
GROVE_WORK = 1 << 21  # rows × tried features × trees in one call: some hundredths of a second
LOW, HALF = uint64(0xFFFFFFFF), uint64(32)
NO_DRAWS = np.empty((0, 0), np.uint8)


class Ranked(NamedTuple):
    """P features of n rows. `codes` and `values` mean something only for those with few values."""

    cells: NDArray[np.uint64]  # (P, n): the value's own 32 bits, and then its rank, without ties
    n_values: Ints  # (P,)
    codes: NDArray[np.uint8]  # (P, n): the value's place among the distinct ones
    values: NDArray[np.float32]  # (P, FEW_VALUES): those, in order


def columns_of(X: Any) -> Columns:
    """Return (n, P) features as trees read them: as (P, n), in single precision."""
    with np.errstate(over="ignore"):  # a new row that is beyond single precision is beyond each cut
        return np.array(as_dense(X).T, dtype=np.float32, order="C")


def ranked(X: NDArray[Any], fewest: int) -> Ranked:
    """Return (n, P) features, ranked. Those with up to `fewest` values get no `cells`."""
    n, P = X.shape
    cells, codes = np.empty((P, n), np.uint64), np.empty((P, n), np.uint8)
    n_values, values = np.empty(P, np.intp), np.empty((P, FEW_VALUES), np.float32)

    def fill(own: slice) -> None:
        columns = columns_of(X[:, own])
        features = Ranked(cells[own], n_values[own], codes[own], values[own])
        _fill(features, columns, columns.argsort(), fewest)

    list(mapped(fill, blocks(P, n, max(4 * n, 1 << 18))))
    return Ranked(cells, n_values, codes, values)


@kernel
def _fill(features: Ranked, columns: Columns, order: Ints, fewest: int) -> None:
    cells, n_values, codes, values = features
    for f in range(order.shape[0]):
        code, previous = -1, np.float32(np.nan)
        for rank in range(order.shape[1]):
            row = uint64(order[f, rank])
            value = np.float32(columns[f, row])
            code, previous = code + (value != previous), value
            codes[f, row], values[f, uint64(min(code, FEW_VALUES - 1))] = code, value
        n_values[f] = code + 1
        for rank in range(order.shape[1] if n_values[f] > fewest else 0):
            row = uint64(order[f, rank])
            bits = uint64(np.float32(columns[f, row]).view(np.uint32))
            cells[f, row] = bits << uint64(32) | uint64(rank)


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
    """The ranked features, the classes, and the limits of `grow_forest`."""

    features: Ranked
    y: Ints
    n_classes: int
    leaf: int
    tried: int
    depth: int


class Scratch(NamedTuple):
    """Working memory for all nodes. `bits`, `marks` and `histogram` are all 0 between uses."""

    entries: Words  # a node has a stretch of them
    ordered: Words  # a node's entries in a feature's order, with the value in place of the row
    spare: Words
    bits: Words  # a bit for each rank
    marks: Words  # a bit for each word of those
    before: Words  # for each word, how many bits are set before it, and its copy
    histogram: Words  # for each value and class, the rows (32 bits) and their weight (32)
    cuts: Floats  # (n, 4): a feature's cuts, as `_note` has them
    totals: Ints  # the node's class counts
    left: Ints  # those left of a cut
    features: Ints  # a permutation, with the known constants in front
    constants: Ints
    waiting: Ints  # right children to come: the parent, end, depth and known constants


class Cut(NamedTuple):
    """A score, and the values on either side of the cut."""

    score: float
    below: Any
    above: Any


def grow_forest(
    X: NDArray[Any],
    y: Ints,
    n_classes: int,
    seeds: Ints,
    leaf: int,
    tried: int,
    depth: int,
    weights: Floats | None = None,
) -> Nodes:
    """Return a tree for each seed, on (n, P) features.

    A leaf has at least `leaf` distinct rows, a split tries `tried` features, and no tree is
    deeper than `depth`. Any (n,) `weights` are the odds of the bootstrap's draws.
    """
    # A node has at least two rows, so a feature with so few values is always counted.
    features = ranked(X, min(2 * WORTH_COUNTING // n_classes, FEW_VALUES))
    grow = partial(_grow_some, Problem(features, y, n_classes, leaf, tried, depth), weights)
    in_groves = [seeds[own] for own in blocks(len(seeds), len(y) * tried, GROVE_WORK)]
    groves = mapped(grow, in_groves, "batches of trees")
    return next(groves) if len(in_groves) == 1 else _joined(groves)


def _joined(groves: Iterable[Nodes]) -> Nodes:
    pieces: list[list[Any]] = [[] for _ in Nodes._fields]
    n_nodes = n_leaves = n_lines = 0
    for grove in groves:
        moved = grove._replace(
            roots=grove.roots + n_nodes,
            link=grove.link + np.where(grove.feature < 0, np.int32(n_leaves), np.int32(n_nodes)),
            starts=grove.starts[bool(n_nodes) :] + n_lines,
        )
        for own, part in zip(pieces, moved, strict=True):
            own.append(np.array(part))  # which gives back the room that the grove did not need
        n_nodes, n_leaves = n_nodes + len(grove.link), n_leaves + len(grove.size)
        n_lines += len(grove.shares)
    return Nodes._make(np.concatenate(pieces.pop(0)) for _ in Nodes._fields)


def _grow_some(problem: Problem, weights: Floats | None, seeds: Ints) -> Nodes:
    (P, n), K = problem.features.cells.shape, problem.n_classes
    scratch = Scratch(
        entries=np.empty(n + 1, np.uint64),
        ordered=np.empty(n, np.uint64),
        spare=np.empty(n + 1, np.uint64),
        bits=np.zeros(n // 64 + 1, np.uint64),
        marks=np.zeros(n // 4096 + 1, np.uint64),
        before=np.empty((n // 64 + 1, 2), np.uint64),
        histogram=np.zeros(FEW_VALUES * K, np.uint64),
        cuts=np.empty((n, 4)),
        totals=np.empty(K, np.intp),
        left=np.empty(K, np.intp),
        features=np.empty(P, np.intp),
        constants=np.empty(P, np.intp),
        waiting=np.empty((n, 4), np.intp),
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
    splitter_seeds = _bootstraps(seeds, nodes.draws)
    if weights is not None:
        nodes.draws[:, :n] = [_weighted_bootstrap(seed, weights) for seed in seeds]
    n_nodes, n_leaves = _grow(nodes, problem, scratch, splitter_seeds)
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


def _weighted_bootstrap(seed: int, weights: Floats) -> Ints:
    """Count the draws of each row. An entry has 8 bits for that, so where one row would expect
    more than `MOST_DRAWS`, all get fewer."""
    n, p = len(weights), weights / np.sum(weights)
    rows = np.random.RandomState(seed).choice(n, min(n, int(MOST_DRAWS / p.max())), p=p)
    return np.bincount(rows, minlength=n).clip(max=255)


@kernel
def _bootstraps(seeds: Ints, counts: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Count, for each seed, the draws of `RandomState(seed).randint(0, n, n)` into its line of
    `counts`, whose slot n takes the rejected ones.

    Return the splitters' seeds, `RandomState(seed).randint(0, 2**31 - 1)`. This is NumPy's
    Mersenne Twister and masked rejection: Numba's own would disturb the caller's random state.
    The generators advance side by side, which the processor does for many at once.
    """
    M, n = len(seeds), counts.shape[1] - 1
    state, draws = np.empty((624, M), np.uint32), np.empty(M, np.uint32)
    state[0] = seeds
    for i in range(1, 624):
        for m in range(M):
            state[i, m] = 1812433253 * (state[i - 1, m] ^ (state[i - 1, m] >> 30)) + i
    mask = 0
    while mask < n - 1:
        mask = 2 * mask + 1
    counts[:] = 0
    splitter_seeds, left = np.full(M, SEED_RANGE, np.uint32), np.full(M, n)
    i, all_left = 0, M * n
    while all_left:
        _twist(state, i, draws)
        for m in range(M):
            if splitter_seeds[m] == SEED_RANGE:
                splitter_seeds[m] = draws[m] & SEED_RANGE
            row = min(draws[m] & mask, n) if left[m] else n
            counts[m, uint64(row)] += 1
            left[m], all_left = left[m] - (row < n), all_left - (row < n)
        i = (i + 1) % 624
    return np.maximum(splitter_seeds, np.uint32(1))


@inlined
def _twist(state: NDArray[np.uint32], i: int, draws: NDArray[np.uint32]) -> None:
    """Renew word i of each generator's state, and put its tempered value into `draws`."""
    own, following, far = state[i], state[(i + 1) % 624], state[(i + 397) % 624]
    for m in range(len(own)):
        word = (own[m] & 0x80000000) | (following[m] & 0x7FFFFFFF)
        own[m] = word = far[m] ^ (word >> 1) ^ ((word & 1) * 0x9908B0DF)
        word ^= word >> 11
        word ^= (word << 7) & 0x9D2C5680
        word ^= (word << 15) & 0xEFC60000
        draws[m] = word ^ (word >> 18)


@kernel
def _grow(nodes: Nodes, problem: Problem, scratch: Scratch, seeds: Any) -> tuple[int, int]:
    """Fill `nodes`, from their `draws` and the splitters' seeds. Count the nodes and leaves."""
    n_nodes = n_leaves = nodes.starts[0] = 0
    for tree, splitter_seed in enumerate(seeds):
        counts, random, end = nodes.draws[tree], _signed(splitter_seed), 0
        for row in range(len(problem.y)):
            scratch.entries[uint64(end)] = row << 32 | problem.y[row] << 8 | counts[row]
            end += counts[row] > 0
        for f in range(len(scratch.features)):
            scratch.features[f] = f
        nodes.roots[tree] = n_nodes
        n_nodes, n_leaves = _grow_tree(nodes, problem, scratch, end, random, n_nodes, n_leaves)
    return n_nodes, n_leaves


@inlined
def _grow_tree(
    nodes: Nodes, problem: Problem, scratch: Scratch, end: int, random: int, node: int, leaf: int
) -> tuple[int, int]:
    """Add a tree of the entries up to `end`, depth first and left first, as the nodes from `node`
    and the leaves from `leaf`. Return the next of each."""
    entries, totals, waiting = scratch.entries, scratch.totals, scratch.waiting
    start = depth = known = n_waiting = 0
    while True:
        weight, square = _tally(entries, start, end, totals)
        feature = -1
        if end - start >= 2 * problem.leaf and depth < problem.depth and square < weight * weight:
            feature, cut, known, random = _best_split(
                problem, scratch, start, end, weight, square, known, random
            )
        if feature >= 0:
            middle = _partition(problem.features, feature, scratch, start, end, cut.below)
            is_useless = cut.score + weight - square / weight < 1e-6 * weight
            if is_useless and _worsens(scratch, start, middle, len(problem.y)):
                feature = -1
        nodes.feature[node] = feature
        if feature >= 0:
            nodes.threshold[node] = np.float64(cut.below) / 2 + np.float64(cut.above) / 2
            nodes.gaps_go_left[node] = middle - start > end - middle
            for j, value in enumerate((node, end, depth + 1, known)):
                waiting[n_waiting, j] = value
            node, end, depth, n_waiting = node + 1, middle, depth + 1, n_waiting + 1
            continue
        _add_leaf(nodes, node, leaf, totals, weight)
        node, leaf, n_waiting = node + 1, leaf + 1, n_waiting - 1
        if n_waiting < 0:
            return node, leaf
        start, (parent, end, depth, known) = end, waiting[n_waiting]
        nodes.link[parent] = node


@inlined
def _add_leaf(nodes: Nodes, node: int, leaf: int, totals: Ints, weight: int) -> None:
    nodes.link[node], nodes.threshold[node], nodes.gaps_go_left[node] = leaf, 0, False
    line, width = nodes.starts[leaf], nodes.shares.shape[1]
    for first in range(0, len(totals), width):
        if width > 1 or totals[first]:
            nodes.first_class[line] = first
            for k in range(width):
                nodes.shares[line, k] = totals[first + k] / weight
            line += 1
    nodes.starts[leaf + 1], nodes.size[leaf] = line, weight


@inlined
def _best_split(
    problem: Problem,
    scratch: Scratch,
    start: int,
    end: int,
    weight: int,
    square: int,
    known: int,
    random: int,
) -> tuple[int, Cut, int, int]:
    """Return the best feature (or −1), its cut, the number of features now known to be constant,
    and the generator's state. `weight` and `square` are the node's `_tally`.

    Features are drawn without replacement. The `known` constants lie at the front, where drawing
    one uses up a visit, and the features already tried at the back.
    """
    features, constants, ordered = scratch.features, scratch.constants, scratch.ordered
    m = end - start
    best, best_feature = Cut(-np.inf, np.float32(0), np.float32(0)), -1
    untried, visited, redrawn, found = len(features), 0, 0, 0
    while untried > known + found and (visited < problem.tried or visited <= found + redrawn):
        visited += 1
        random = _xorshift(random)
        j = redrawn + _signed(np.uint32(random & SEED_RANGE) % np.uint32(untried - found - redrawn))
        if j < known:
            features[j], features[redrawn] = features[redrawn], features[j]
            redrawn += 1
            continue
        j += found
        f = features[j]
        n_values = problem.features.n_values[f]
        if n_values <= FEW_VALUES and min(n_values, m) * problem.n_classes <= WORTH_COUNTING * m:
            first = 1
            count, top = _cuts_by_counting(problem, scratch, f, start, end, weight)
        else:
            _put_in_order(problem.features.cells, f, scratch, start, end)
            first, count = problem.leaf, m
            top = _cuts_in_order(scratch, m, problem.leaf, weight, square)
        if _value(ordered[uint64(count - 1)]) <= _value(ordered[0]) + SAME_VALUE:
            features[j], features[known + found] = features[known + found], f
            found += 1
            continue
        untried -= 1
        features[j], features[untried] = features[untried], f
        if top > (max(best.score, -weight) + weight) * NEARLY:
            cut = _best_cut(scratch, first, count - first + 1, weight, top)
            if cut.score > best.score:
                best, best_feature = cut, f
    for j in range(known):
        features[j] = constants[j]
    for j in range(known, known + found):
        constants[j] = features[j]
    return best_feature, best, known + found, random


@inlined
def _cuts_by_counting(
    problem: Problem, scratch: Scratch, f: int, start: int, end: int, weight: int
) -> tuple[int, float]:
    """Put the node's values of feature f into `ordered`, and `_note` the cuts between them.

    Return the number of values, and the greatest purity.
    """
    histogram, totals, left = scratch.histogram, scratch.totals, scratch.left
    K = uint64(problem.n_classes)
    codes, values, present = problem.features.codes, problem.features.values, uint64(0)
    for i in range(start, end):
        entry = scratch.entries[uint64(i)]
        code = uint64(codes[uint64(f), entry >> HALF])
        histogram[code * K + ((entry & LOW) >> uint64(8))] += entry & uint64(0xFF) | uint64(1 << 32)
        present |= uint64(1) << code
    count, top, counted, square_left, square_right = 0, 0.0, uint64(0), 0, 0
    while present:
        code, rows, own = _lowest_bit(present), _signed(counted >> HALF), _signed(counted & LOW)
        scratch.ordered[uint64(count)] = (
            uint64(np.float32(values[uint64(f), code]).view(np.uint32)) << HALF
        )
        if min(rows, end - start - rows) >= problem.leaf:
            top = max(top, _note(scratch, count, square_left, square_right, own, weight))
        else:
            scratch.cuts[uint64(count), 0] = 0
        square_left = square_right = 0
        for k in range(K):
            counted += histogram[code * K + k]
            left[k] = left[k] * (count > 0) + _signed(histogram[code * K + k] & LOW)
            histogram[code * K + k] = 0
            square_left += left[k] * left[k]
            square_right += (totals[k] - left[k]) * (totals[k] - left[k])
        count, present = count + 1, present & present - uint64(1)
    return count, top


@inlined
def _cuts_in_order(scratch: Scratch, m: int, leaf: int, weight: int, square: int) -> float:
    """`_note` the cuts between m ordered entries, and return the greatest purity."""
    totals, left = scratch.totals, scratch.left
    for k in range(len(totals)):
        left[k] = 0
    square_left, square_right, own, top = 0, square, 0, 0.0
    for i in range(1, m - leaf + 1):
        entry = scratch.ordered[uint64(i - 1)]
        label, count = (entry & LOW) >> uint64(8), _signed(entry & uint64(0xFF))
        growth = count * (2 * left[label] + count)
        square_left += growth
        square_right += growth - 2 * count * totals[label]
        left[label] += count
        own += count
        if i >= leaf:
            top = max(top, _note(scratch, i, square_left, square_right, own, weight))
    return top


@inlined
def _note(
    scratch: Scratch, i: int, square_left: int, square_right: int, own: int, weight: int
) -> float:
    """Keep the cut before the i-th of `ordered`: its purity, the two sides' sums of squared class
    counts, and the left side's weight. Return the purity, or 0 between equal values.

    But for rounding, the purity is the score plus the weight. It takes no branch to find.
    """
    below, above = _value(scratch.ordered[uint64(i - 1)]), _value(scratch.ordered[uint64(i)])
    a, b, cuts, row = float(own), float(weight - own), scratch.cuts, uint64(i)
    purity = min(
        (square_left * b + square_right * a) / (a * b),
        np.float64(above - (below + SAME_VALUE)) * 1e300,
    )
    cuts[row, 0], cuts[row, 1], cuts[row, 2], cuts[row, 3] = purity, square_left, square_right, a
    return purity


@inlined
def _best_cut(scratch: Scratch, first: int, end: int, weight: int, top: float) -> Cut:
    """Return the first cut with the best score, as scikit-learn rounds it, of those near `top`."""
    cuts, ordered, best, place = scratch.cuts, scratch.ordered, -np.inf, 1
    for i in range(first, end):
        if cuts[uint64(i), 0] > top * NEARLY:
            a, b = cuts[uint64(i), 3], weight - cuts[uint64(i), 3]
            score = -b * _gini(cuts[uint64(i), 2], b) - a * _gini(cuts[uint64(i), 1], a)
            if score > best:
                best, place = score, i
    return Cut(best, _value(ordered[uint64(place - 1)]), _value(ordered[uint64(place)]))


@inlined
def _put_in_order(cells: Words, f: int, scratch: Scratch, start: int, end: int) -> None:
    """Fill `ordered` with a node's entries. An entry's place is the number of smaller ranks, which
    is read off a bitset of the node's ranks."""
    entries, ordered, spare, bits, marks, before = scratch[:6]
    m, one, count = end - start, uint64(1), uint64(0)
    is_thin = 4 * m < len(bits)  # most words stay empty, so only the others are visited
    for i in range(m):  # in a loop of their own, the reads that miss the cache overlap
        spare[i] = cells[uint64(f), entries[uint64(start + i)] >> HALF]
    for i in range(m):
        word = (spare[i] & LOW) >> uint64(6)
        bits[word] |= one << (spare[i] & uint64(63))
        if is_thin:
            marks[word >> uint64(6)] |= one << (word & uint64(63))
    if is_thin:
        for j in range(len(marks)):
            marked, marks[j] = marks[j], 0
            while marked:
                word, marked = uint64(64 * j) + _lowest_bit(marked), marked & marked - one
                before[word, 0], before[word, 1], bits[word] = count, bits[word], 0
                count += _popcount(before[word, 1])
    else:
        for j in range(len(bits)):
            before[j, 0], before[j, 1], bits[j] = count, bits[j], 0
            count += _popcount(before[j, 1])
    for i in range(m):
        word, smaller = (spare[i] & LOW) >> uint64(6), (one << (spare[i] & uint64(63))) - one
        place = before[word, 0] + _popcount(before[word, 1] & smaller)
        ordered[place] = spare[i] & ~LOW | entries[uint64(start + i)] & LOW


@inlined
def _partition(features: Ranked, f: int, scratch: Scratch, start: int, end: int, below: Any) -> int:
    """Move the entries whose feature f is at most `below` to the front, and return where they end.

    Both sides keep their rows in order, so that memory is read forwards.
    """
    entries, spare, middle, others = scratch.entries, scratch.spare, start, 0
    has_codes = features.n_values[f] <= FEW_VALUES
    for i in range(start, end):
        entries[uint64(middle)] = spare[uint64(others)] = entry = entries[uint64(i)]
        if has_codes:
            goes_left = (
                features.values[uint64(f), features.codes[uint64(f), entry >> HALF]] <= below
            )
        else:
            goes_left = _value(features.cells[uint64(f), entry >> HALF]) <= below
        middle, others = middle + goes_left, others + 1 - goes_left
    for i in range(others):
        entries[uint64(middle + i)] = spare[i]
    return middle


@inlined
def _tally(entries: Words, start: int, end: int, totals: Ints) -> tuple[int, int]:
    """Count the classes into `totals`, and return the counts' sum and their sum of squares."""
    for k in range(len(totals)):
        totals[k] = 0
    for i in range(start, end):
        entry = entries[uint64(i)]
        totals[(entry & LOW) >> uint64(8)] += _signed(entry & uint64(0xFF))
    weight = square = 0
    for k in range(len(totals)):
        weight += totals[k]
        square += totals[k] * totals[k]
    return weight, square


@inlined
def _worsens(scratch: Scratch, start: int, middle: int, n: int) -> bool:
    """Return whether a cut's gain rounds to below 0, for which scikit-learn makes a leaf."""
    totals, left = scratch.totals, scratch.left
    a, square_left = _tally(scratch.entries, start, middle, left)
    b = square_right = square = 0
    for k in range(len(totals)):
        b += totals[k] - left[k]
        square_right += (totals[k] - left[k]) ** 2
        square += totals[k] ** 2
    w = float(a + b)
    gain = _gini(square, w) - b / w * _gini(square_right, b) - a / w * _gini(square_left, a)
    return w / n * gain + EPSILON < 0


@inlined
def _gini(square: int, weight: float) -> float:
    return 1.0 - square / (weight * weight)


@inlined
def _xorshift(state: int) -> int:
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ ((state << 5) & 0xFFFFFFFF)


@inlined
def _signed(number: Any) -> Any:
    """Numba would make a float of arithmetic that mixes signed and unsigned integers."""
    return np.intp(number)


@inlined
def _value(word: Any) -> Any:
    """Return the number in a word's upper half."""
    return np.uint32(word >> HALF).view(np.float32)


@inlined
def _lowest_bit(word: Any) -> Any:
    return _popcount((word - uint64(1)) & ~word)


@intrinsic
def _popcount(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])
