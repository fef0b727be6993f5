"""A fitted model, and what it says of new rows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credal_exp.credal.arrays import Bools, Features, Floats, Ints
from credal_exp.credal.conformal import Conformal
from credal_exp.credal.costs import best_class
from credal_exp.credal.deciders import AtLevel, Decider, HeldOutSets
from credal_exp.credal.grades import Order, listing
from credal_exp.credal.scores import Robust, margin
from credal_exp.ensembles.interface import FittedEnsemble
from credal_exp.models.familiarity import Familiarity, LazyFamiliarity
from credal_exp.threads import on_jobs, own_threads_only

PER_CLASS = ("p", "lower", "upper", "in")
OWN_COLUMNS = (
    "row",
    "prediction",
    "set",
    "set_size",
    "robust_sm",
    "unfamiliar",
    "reject",
    "reasons",
)


@dataclass(frozen=True)
class Model:
    """A fitted ensemble, a decider on its members, and what is `familiar` to it; with any
    `held_out` sets that fitting it has given."""

    members: FittedEnsemble
    decider: Decider
    familiar: Familiarity | LazyFamiliarity
    held_out: HeldOutSets | None = None

    @property
    def level(self) -> float:
        """α or ε, or NaN if the decider has none."""
        return self.decider.level if isinstance(self.decider, AtLevel) else np.nan

    @property
    def always_included(self) -> Bools:
        """Marks the (K,) classes that are in every set, for want of calibration rows."""
        if isinstance(self.decider, Conformal):
            return np.isinf(self.decider.thresholds)
        return np.zeros(self.members.shape[1], bool)

    def findings(self) -> dict[str, Any]:
        """Return the numbers that fitting found."""
        return {"alpha": self.level} | self.members.findings()

    @contextmanager
    def on_jobs(self, n_jobs: int | None) -> Iterator[None]:
        """Return the block in which to predict with so many threads, if that is safe."""
        if self.members.runs_users_code or self.decider.runs_users_code():
            yield
            return
        with on_jobs(n_jobs), own_threads_only():
            yield

    def predict_proba(self, X: Features) -> Floats:
        """Return the members' mean, as (n, K)."""
        return self.members.mean(X)

    def predict_set(self, X: Features) -> Bools:
        """Return the (n, K) sets."""
        if self.decider.reads == "sets":
            return self.decider.predict(self.members.sets(X))
        if self.decider.reads == "mean":
            return self.decider.predict(self.members.mean(X))
        if self.decider.reads == "counts":
            return self.members.in_blocks(lambda x: self.decider.predict(self.members.counts(x)), X)
        return self.members.map(self.decider.predict, X, self.decider.extras)

    def predict(self, X: Features) -> Ints:
        """Return the (n,) best class in each set, under the members' mean and any costs."""
        costs = self.decider.costs_of_errors()

        def best(members: Floats) -> Ints:
            centred = self.decider.centred(members)
            return best_class(centred.mean, costs, self.decider.decide(centred))

        if self.decider.reads == "members":
            return self.members.map(best, X, self.decider.extras)
        mean = self.members.mean(X)
        sets = self.decider.predict(mean) if self.decider.reads == "mean" else self.predict_set(X)
        return best_class(mean, costs, sets)

    def unfamiliarity(self, X: Features) -> Floats:
        """Return the (n,) shares of held-out training rows that are more familiar."""
        return self.familiar.unfamiliarity(X, self.predict_proba(X))

    def predictions(self, X: Features) -> NDArray[np.void]:
        """Return a record of each row. Sets that are not made of members have no bounds, and the
        plain margin."""

        def of_members(members: Floats) -> NDArray[np.void]:
            centred, costs = self.decider.centred(members), self.decider.costs_of_errors()
            sets, credal = self.decider.decide(centred), self.decider.credal_set(centred)
            best, sureness = best_class(centred.mean, costs, sets), Robust(margin)(centred)
            return _records(best, sureness, centred.mean, credal.lower, credal.upper, sets)

        if self.decider.reads in ("members", "mean"):
            return self.members.map(of_members, X, self.decider.extras)
        p, sets = self.predict_proba(X), self.predict_set(X)
        bound = np.full_like(p, np.nan)
        return _records(best_class(p, among=sets), margin(p), p, bound, bound, sets)


def _records(*columns: NDArray[Any]) -> NDArray[np.void]:
    names = "best", "robust_sm", *PER_CLASS
    fields = [(name, c.dtype, c.shape[1:]) for name, c in zip(names, columns, strict=True)]
    return np.asarray(np.rec.fromarrays(columns, np.dtype(fields)))


def prediction_frame(
    records: NDArray[np.void], classes: NDArray[Any], order: Order, unfamiliar: Floats | None = None
) -> pd.DataFrame:
    """Return a model's `predictions` as the columns of `predictions.csv`, under users' labels."""
    listed = listing(order, len(classes))
    labels, sets = np.array([str(classes[k]) for k in listed], object), records["in"][:, listed]
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))  # only distinct sets are spelled out
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    spelled = pd.array(["{" + ", ".join(labels[row]) + "}" for row in sets[first]], dtype="str")
    columns = {
        "row": np.arange(len(records)),
        "prediction": pd.Index(classes).take(records["best"]),
        "set": spelled[which],
        "set_size": sets.sum(axis=1),
        "robust_sm": records["robust_sm"],
    }
    if unfamiliar is not None:
        columns["unfamiliar"] = unfamiliar
    per_class = (records[kind][:, k] for k in listed for kind in PER_CLASS)
    return pd.DataFrame(columns | dict(zip(class_columns(labels), per_class, strict=True)))


def class_columns(labels: Iterable[str]) -> list[str]:
    """Return the names of the columns that each class has."""
    return [f"{kind}_{label}" for label in labels for kind in PER_CLASS]
