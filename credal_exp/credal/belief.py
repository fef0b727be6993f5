"""The decision of the cautious random forest (Zhang, Quost and Masson, 2023)."""

import numpy as np

from credal_exp.credal.arrays import Bools, Floats, Ints, kernel
from credal_exp.credal.ties import TIE
from credal_exp.credal.utilities import rewards

IMPRECISION = 2.0
LARGEST_SET = 5


def cautious_sets(counts: Floats, s: float = IMPRECISION, largest: int = LARGEST_SET) -> Bools:
    """Return (n, K) sets from the (n, M, K) class counts of the leaves that the rows reach.

    A tree votes for the classes within `s` of its leaf's greatest count. The belief in a set is
    the share of votes inside it, and the set of greatest u65 reward × belief wins.
    """
    K = counts.shape[2]
    return _best_sets(counts, float(s), rewards("u65", K)[: min(largest, K) + 1])


@kernel
def _best_sets(counts: Floats, s: float, reward: Floats) -> Bools:
    n, M, K = counts.shape
    sets = np.ones((n, K), np.bool_)
    votes, sizes = np.empty((M, K), np.intp), np.empty(M, np.intp)
    for i in range(n):
        for m in range(M):
            greatest, sizes[m] = 0.0, 0
            for k in range(K):
                greatest = max(greatest, counts[i, m, k])
            for k in range(K):
                votes[m, sizes[m]] = k
                sizes[m] += counts[i, m, k] + s >= greatest - 1e-6
        best = 0.0
        for size in range(1, len(reward)):
            if reward[size] > best + TIE:
                best = _improve(sets[i], best, size, reward[size] / M, votes, sizes)
    return sets


@kernel
def _improve(
    best_set: Bools, best: float, size: int, worth: float, votes: Ints, sizes: Ints
) -> float:
    """Search the sets of `size` classes, in lexicographic order, for one that beats `best`.

    Each vote that can still fit spreads its weight over the classes that it lacks. No way of
    completing the set gains more than the greatest of those shares, which prunes the search.
    """
    K = len(best_set)
    chosen, path, shares = np.zeros(K, np.bool_), np.empty(size, np.intp), np.empty(K)
    depth, k = 0, 0  # classes below k are settled: chosen, or out
    while True:
        inside, shares[:] = 0.0, 0.0
        for m in range(len(votes)):
            if sizes[m] > size:
                continue
            lacking = 0
            for j in range(sizes[m]):
                if not chosen[votes[m, j]]:
                    lacking += 1 if votes[m, j] >= k else size + 1
            inside += lacking == 0
            if 0 < lacking <= size - depth:
                for j in range(sizes[m] - lacking, sizes[m]):
                    shares[votes[m, j]] += 1 / lacking
        while k < K and shares[k] == 0:
            k += 1
        for _ in range(size - depth):
            greatest = shares.argmax()
            inside += shares[greatest]
            shares[greatest] = 0
        promising = worth * inside > best + TIE
        if promising and depth == size:
            best_set[:], best = chosen, worth * inside
        if promising and depth < size and k < K:
            chosen[k], path[depth] = True, k
            depth += 1
        elif depth == 0:
            return best
        else:
            depth -= 1
            k = path[depth]
            chosen[k] = False
        k += 1
