"""Sending rows down compiled trees, and reading the leaves that they reach."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from credal_exp.credal.arrays import Bools, Floats, Ints, inlined, kernel
from credal_exp.ensembles.growing import Nodes
from credal_exp.ensembles.ranking import Columns

Leaves = NDArray[np.uint32]

ROWS_PER_PASS = 4096
FEW_ROWS = 8  # below which partitioning them costs more than it saves


@kernel
def route(nodes: Nodes, columns: Columns, wanted: Bools) -> Leaves:
    """Return the (M, n) leaves, where `wanted`, which is (M, n) or (1, n) for all trees alike."""
    n = columns.shape[1]
    leaves = np.empty((len(nodes.roots), n), np.uint32)
    rows = np.empty((2, min(n, ROWS_PER_PASS) + 1), np.uint32)
    few, waiting = np.empty_like(rows), np.empty((rows.shape[1], 4), np.intp)
    for tree, root in enumerate(nodes.roots):
        own = wanted[tree % len(wanted)]
        for first in range(0, n, ROWS_PER_PASS):
            size = 0
            for i in range(first, min(first + ROWS_PER_PASS, n)):
                rows[0, uint64(size)] = i
                size += own[uint64(i)]
            n_few = _down_together(nodes, columns, root, rows, size, waiting, leaves[tree], few)
            _down_in_step(nodes, columns, few, n_few, leaves[tree])
    return leaves


@inlined
def _down_together(
    nodes: Nodes,
    columns: Columns,
    node: int,
    rows: Leaves,
    end: int,
    waiting: Ints,
    leaves: Leaves,
    few: Leaves,
) -> int:
    """Partition rows at each node, from one line of `rows` to the other, and note their `leaves`.

    Rows that become too few for that are listed in `few`, with their nodes. Return how many.
    """
    start = line = n_waiting = n_few = 0
    while True:
        source, target = uint64(line), uint64(1 - line)
        if nodes.feature[node] < 0:
            for i in range(start, end):
                leaves[rows[source, uint64(i)]] = nodes.link[node]
        elif end - start < FEW_ROWS:
            for i in range(start, end):
                few[0, uint64(n_few)], few[1, uint64(n_few)] = rows[source, uint64(i)], node
                n_few += 1
        else:
            feature, threshold = uint64(nodes.feature[node]), nodes.threshold[node]
            gaps_go_left, low, high = nodes.gaps_go_left[node], start, end
            for i in range(start, end):
                row = rows[source, uint64(i)]
                value = columns[feature, row]
                goes_left = not value > threshold if gaps_go_left else value <= threshold
                rows[target, uint64(low)] = rows[target, uint64(high - 1)] = row
                low, high = low + goes_left, high + goes_left - 1
            waiting[n_waiting, 0], waiting[n_waiting, 1] = nodes.link[node], low
            waiting[n_waiting, 2], waiting[n_waiting, 3] = end, 1 - line
            node, n_waiting, end, line = node + 1, n_waiting + (low < end), low, 1 - line
            continue
        if not n_waiting:
            return n_few
        n_waiting -= 1
        node, start, end, line = waiting[n_waiting]


@inlined
def _down_in_step(nodes: Nodes, columns: Columns, few: Leaves, size: int, leaves: Leaves) -> None:
    """Move each row a node further, until all are in leaves. No branch here is unpredictable."""
    while size:
        count, size = size, 0
        for i in range(count):
            row, node = few[0, i], few[1, i]
            value, right = columns[uint64(nodes.feature[node]), row], np.uint32(nodes.link[node])
            goes_left = (value <= nodes.threshold[node]) | (
                np.isnan(value) & nodes.gaps_go_left[node]
            )
            node = np.uint32(right + (node + 1 - right) * goes_left)
            few[0, uint64(size)], few[1, uint64(size)], leaves[row] = row, node, nodes.link[node]
            size += nodes.feature[node] >= 0


@kernel
def chosen_leaves(nodes: Nodes, columns: Columns, chosen: Ints) -> Leaves:
    """Return, as (m, n), the leaves of the trees that (n, m) `chosen` names for each row."""
    n, count = chosen.shape
    wanted = np.zeros((len(nodes.roots), n), np.bool_)
    for i in range(n):
        for j in range(count):
            wanted[chosen[i, j], i] = True
    leaves, picked = route(nodes, columns, wanted), np.empty((count, n), np.uint32)
    for i in range(n):
        for j in range(count):
            picked[j, i] = leaves[chosen[i, j], i]
    return picked


@kernel
def fill_members(nodes: Nodes, leaves: Leaves, members: Floats) -> None:
    """Add the class shares of (M, n) leaves to (n × M, K) `members`."""
    M, n = leaves.shape
    for i in range(n):
        for m in range(M):
            _add_shares(nodes, leaves[m, i], members, i * M + m)


@kernel
def mean_shares(nodes: Nodes, leaves: Leaves, wanted: Bools, n_classes: int) -> Floats:
    """Return the (n, K) mean class shares of the `wanted` ones of (M, n) leaves."""
    M, n = leaves.shape
    sums, counts = np.zeros((n, n_classes)), np.zeros((n, 1))
    for m in range(M):
        own = wanted[m % len(wanted)]
        for i in range(n):
            if own[i]:
                counts[i, 0] += 1
                _add_shares(nodes, leaves[m, i], sums, i)
    return sums / counts


@inlined
def _add_shares(nodes: Nodes, leaf: int, sums: Floats, row: int) -> None:
    if nodes.shares.shape[1] > 1:
        for k in range(nodes.shares.shape[1]):
            sums[uint64(row), k] += nodes.shares[leaf, k]
    else:
        for line in range(nodes.starts[leaf], nodes.starts[leaf + uint64(1)]):
            sums[uint64(row), nodes.first_class[uint64(line)]] += nodes.shares[uint64(line), 0]
