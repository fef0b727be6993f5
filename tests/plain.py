"""The method once more, slow and obvious, on scikit-learn and HiGHS. It takes one row at a time,
and uses none of the package."""

from fractions import Fraction
from functools import cmp_to_key
from itertools import combinations

import numpy as np
from scipy.optimize import linprog
from scipy.special import entr, rel_entr
from sklearn.ensemble import RandomForestClassifier

TIE = 1e-12
GRID = [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]
GRID += [0.56, 0.6, 0.65, 0.7, 0.75, 0.81, 0.85, 0.91, 0.95]


def forest(X, y, n_trees=100, seed=42):
    return RandomForestClassifier(n_trees, min_samples_leaf=5, random_state=seed).fit(X, y)


def members_of(fitted, X, n_classes):
    members = np.zeros((len(X), len(fitted.estimators_), n_classes))
    members[:, :, fitted.classes_] = np.stack([tree.predict_proba(X) for tree in fitted], axis=1)
    return members


def in_order(values):
    def compare(i, j):
        return i - j if abs(values[i] - values[j]) <= TIE else values[i] - values[j]

    return sorted(range(len(values)), key=cmp_to_key(compare))


def best_of(values):
    return next(k for k, value in enumerate(values) if value >= max(values) - TIE)


def centre_and_order(members, distance):
    if distance == "sqe":
        p = members.mean(axis=0)
        return p, in_order(((members - p) ** 2).sum(axis=1))
    if distance == "kl":
        z = np.maximum(members, 1e-10)
        p = np.exp(np.log(z).mean(axis=0))
        return p / p.sum(), in_order(rel_entr(p / p.sum(), z).sum(axis=1))
    rows = np.sort(members, axis=0)
    p = np.array([np.interp(1, rows.sum(axis=1), column) for column in rows.T])
    return p, in_order(abs(members - p).sum(axis=1))


def quantile_points(members, alpha, distance):
    p, order = centre_and_order(members, distance)
    return np.vstack([p, members[order[: int((1 - Fraction(str(alpha))) * len(members))]]])


def maximal(points, mean, cost=None, ties="break"):
    K = points.shape[1]
    cost = 1 - np.eye(K) if cost is None else cost
    loss, mean_loss = points @ cost, mean @ cost

    def beats(a, b):
        lead = loss[:, b] - loss[:, a]
        on_average = ties == "break" and mean_loss[b] - mean_loss[a] > TIE
        return (lead > TIE).all() or (on_average and (lead >= -TIE).all())

    return np.array([not any(beats(a, b) for a in range(K)) for b in range(K)])


def game_value(points, y, cost=None):
    """Return the most that y can lead all its rivals by, somewhere on the hull."""
    V, K = points.shape
    loss = points @ (1 - np.eye(K) if cost is None else cost)
    lead = np.delete(loss - loss[:, [y]], y, axis=1).T
    constraints = np.c_[-lead, np.ones(K - 1)], np.zeros(K - 1), [[1] * V + [0]], [1]
    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    bounds = [(0, None)] * V + [(None, None)]
    return -linprog([0] * V + [-1], *constraints, bounds=bounds, options=tight).fun


def e_admissible(points, mean, cost=None, ties="break"):
    loss = points @ (1 - np.eye(points.shape[1]) if cost is None else cost)
    best_somewhere = (loss <= loss.min(axis=1, keepdims=True) + TIE).any(axis=0)
    return np.array(
        [
            kept and (best_somewhere[y] or game_value(points, y, cost) >= -TIE)
            for y, kept in enumerate(maximal(points, mean, cost, ties))
        ]
    )


def g65(size):
    return 1.6 / size - 0.6 / size**2


def u65(predicted, truth):
    return g65(predicted.sum()) * predicted[truth]


def best_subset(n_classes, largest, value):
    """Try every subset, the smaller first and then in lexicographic order."""
    subsets = [list(s) for k in range(1, largest + 1) for s in combinations(range(n_classes), k)]
    values = [value(subset) for subset in subsets]
    return np.isin(range(n_classes), subsets[best_of(values)]) | (max(values) == 0)


def bayes_set(p, g=g65):
    return best_subset(len(p), len(p), lambda subset: g(len(subset)) * p[subset].sum())


def cautious_set(counts):
    votes = [set(np.flatnonzero(leaf + 2 >= leaf.max())) for leaf in counts.round()]

    def value(subset):
        return g65(len(subset)) * np.mean([vote <= set(subset) for vote in votes])

    return best_subset(counts.shape[1], 5, value)


def score(p, name):
    second, first = np.sort(p)[-2:]
    return {"sm": first - second, "cl": first, "entropy": 1 - entr(p).sum() / np.log(len(p))}[name]


def robust_score(members, name, distance="sqe", agreeing="nearest"):
    p, order = centre_and_order(members, distance)
    total = score(p, name)
    for member in members[order]:
        if member[best_of(p)] >= member.max() - TIE:
            total += score(member, name)
        elif agreeing == "nearest":
            break
    return total / (len(members) + 1)


def any_score(members, name):
    if name.startswith("robust_"):
        return robust_score(members, name.removeprefix("robust_"))
    return score(members.mean(axis=0), name)


def interval_vertices(lower, upper):
    """Return the points at which all classes but one are at a bound."""
    K, found = len(lower), []
    for at_upper in np.ndindex(*[2] * K):
        for free in range(K):
            p = np.where(at_upper, upper, lower)
            p[free] += 1 - p.sum()
            if lower[free] - TIE <= p[free] <= upper[free] + TIE:
                found.append(np.maximum(p, 0))
    return np.array(found)


def bald(members):
    information = entr(members.mean(axis=0)).sum() - np.mean([entr(p).sum() for p in members])
    return 1 - information / np.log(members.shape[1])


def vote_entropy(members):
    votes = np.bincount([best_of(p) for p in members], minlength=members.shape[1])
    return score(votes / len(members), "entropy")
