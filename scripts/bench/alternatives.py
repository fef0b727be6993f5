"""What one would write without this package, on NumPy, SciPy, cvxpy and scikit-learn."""

from contextlib import suppress

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import entr, rel_entr
from sklearn.ensemble import RandomForestClassifier

SUMS_TO_ONE = {"type": "eq", "fun": lambda p: p.sum() - 1, "jac": np.ones_like}


def _topsoe(P, z):
    return cp.sum(cp.rel_entr(P, (P + z) / 2) + cp.rel_entr(z, (P + z) / 2))


# P repeats p for each member, so that cvxpy gets one vectorised expression where it has one.
OBJECTIVES = {
    "sqe": lambda P, z: cp.sum_squares(P - z),
    "l1": lambda P, z: cp.sum(cp.abs(P - z)),
    "kl": lambda P, z: cp.sum(cp.rel_entr(P, np.maximum(z, 1e-10))),
    "pearson": lambda P, z: 1e-9 * cp.sum(cp.square(P - z) / np.maximum(z, 1e-10)),
    "inner_product": lambda P, z: cp.sum(cp.multiply(P, z)),
    "kdiv": lambda P, z: cp.sum(cp.rel_entr(P, (P + z) / 2)),
    "topsoe": _topsoe,
    "js": lambda P, z: _topsoe(P, z) / 2,
    "l2": lambda P, z: cp.sum(cp.norm(P - z, 2, axis=1)),
    "l3": lambda P, z: sum(cp.norm(P[0] - member, 3) for member in z),
    "chebyshev": lambda P, z: cp.sum(cp.max(cp.abs(P - z), axis=1)),
}


def forest(X, y, n_estimators=100):
    return RandomForestClassifier(n_estimators, min_samples_leaf=5, random_state=42).fit(X, y)


def intel_forest(n_estimators=100):
    """The fastest forest that we know of elsewhere. Its trees are not scikit-learn's."""
    from sklearnex.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_estimators, min_samples_leaf=5, n_jobs=1, random_state=42)


def _normalised(p):
    return p / p.sum(axis=1, keepdims=True)


FORMULAS = {
    "sqe": lambda z: np.einsum("nmk->nk", z) / z.shape[1],
    "kl": lambda z: _normalised(np.exp(np.log(np.maximum(z, 1e-10)).mean(axis=1))),
    "pearson": lambda z: _normalised(1 / (1 / np.maximum(z, 1e-10)).mean(axis=1)),
    "inner_product": lambda z: np.eye(z.shape[2])[np.einsum("nmk->nk", z).argmin(axis=1)],
}


def checked(p):
    """Check probabilities, as each of our public functions does."""
    if not (p.min() >= 0 and np.abs(np.einsum("...k->...", p) - 1).max() < 0.005):
        raise ValueError
    return p


def members_of(fitted, X):
    X = np.asarray(X, dtype=np.float32)
    return np.stack([tree.predict_proba(X, check_input=False) for tree in fitted], axis=1)


def cvxpy_centre(members, distance):
    p = cp.Variable((1, members.shape[1]), nonneg=True)
    objective = OBJECTIVES[distance](np.ones((len(members), 1)) @ p, members)
    with suppress(cp.SolverError):  # it gives up on a few rows, which only flatters it
        cp.Problem(cp.Minimize(objective), [cp.sum(p) == 1]).solve(solver="CLARABEL")


def maximal(points):
    """Return the maximal classes of (V, K) points."""
    return ~(points[:, :, None] > points[:, None, :]).all(axis=0).any(axis=0)


def e_admissible(points):
    """Call HiGHS for each class that the paper's shortcuts (E43, E44) leave open."""
    V, K = points.shape
    upper = points.max(axis=0)
    admissible = np.isin(range(K), points.argmax(axis=1)) | (upper >= 0.5)
    for y in np.flatnonzero(maximal(points) & (upper >= 1 / K) & ~admissible):
        rivals = (points - points[:, [y]]).T
        admissible[y] = linprog(-points[:, y], rivals, np.zeros(K), np.ones((1, V)), [1]).success
    return admissible


def ordered_points(members):
    """Return the mean and the members, nearest first, of (n, M, K) members."""
    mean = members.mean(axis=1, keepdims=True)
    order = ((members - mean) ** 2).sum(axis=2).argsort(axis=1, kind="stable")
    return np.hstack([mean, np.take_along_axis(members, order[:, :, None], axis=1)])


def kl_ead(members, alpha):
    """The paper's recipe for one row at one α."""
    z, K = np.maximum(members, 1e-10), members.shape[1]
    options = {"method": "SLSQP", "bounds": [(0, 1)] * K, "constraints": SUMS_TO_ONE}
    p = minimize(lambda p: rel_entr(p, z).sum(), z.mean(axis=0), **options).x
    nearest = rel_entr(p, z).sum(axis=1).argsort()[: int((1 - alpha) * len(z))]
    return e_admissible(np.vstack([p, members[nearest]]))


def upper_entropy(points):
    def loss(weights):
        p = weights @ points + 1e-15
        return -entr(p).sum(), points @ (np.log(p) + 1)

    V = len(points)
    options = {"method": "SLSQP", "bounds": [(0, 1)] * V, "constraints": SUMS_TO_ONE}
    return -minimize(loss, np.full(V, 1 / V), jac=True, **options).fun


def bayes_sets(p):
    size, order = np.arange(1, p.shape[1] + 1), np.argsort(-p, axis=1)
    worth = np.take_along_axis(p, order, axis=1).cumsum(axis=1) * (1.6 / size - 0.6 / size**2)
    return order.argsort(axis=1) <= worth.argmax(axis=1)[:, None]


def margins(p):
    two = np.partition(p, -2, axis=-1)
    return two[..., -1] - two[..., -2]


def _with_agreement(members):
    """Return the ordered points, their greatest probabilities, and those that (44) counts."""
    points = ordered_points(members)
    top = points.max(axis=2)
    leader = np.take_along_axis(points, points[:, :1].argmax(axis=2, keepdims=True), axis=2)
    return points, top, np.logical_and.accumulate(leader[:, :, 0] >= top, axis=1)


def robust_margins(members):
    points, _, counted = _with_agreement(members)
    return (margins(points) * counted).mean(axis=1)


def certainties(members):
    """Return the margin, the confidence and their robust versions, as (4, n)."""
    points, top, counted = _with_agreement(members)
    margin = margins(points)
    robust = [(score * counted).mean(axis=1) for score in (margin, top)]
    return np.array([margin[:, 0], top[:, 0], *robust])


def reject_fold(split):
    fitted = forest(split.training.X, split.training.y)
    members = members_of(fitted, split.X_test)
    right = fitted.classes_[members.mean(axis=1).argmax(axis=1)] == split.y_test
    order = np.argsort(-certainties(members), axis=1, kind="stable")
    return right[order].cumsum(axis=1) / np.arange(1, len(right) + 1)
