"""`predictions.csv`, which the predict and decide tasks both write."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats
from credal_exp.credal.checks import check_choice
from credal_exp.credal.costs import Costs, best_class
from credal_exp.credal.nested import NESTED_RULES, Decider, NestedSets
from credal_exp.credal.scores import robust_cost_margin, robust_sum, supporters
from credal_exp.credal.ties import TIE
from credal_exp.credal.utilities import sizes
from credal_exp.data.members import read_cost
from credal_exp.errors import UserError
from credal_exp.tasks.base import CredalTask
from credal_exp.tasks.options import Fraction, Location, OpenFraction
from credal_exp.tasks.settings import Settings

PER_CLASS = ("p", "lower", "upper", "in")


class PredictingTask(CredalTask):
    """A task that predicts the rows of `input`."""

    input: Location | None
    alpha: Fraction | None
    coverage: OpenFraction | None
    cost: Location | None
    threshold: Fraction | None

    def predictor(self, settings: Settings, labels: Sequence[str]) -> NestedSets:
        """Return the one way of predicting that the options describe."""
        settings.without_noise()
        cost = (
            None if self.cost is None else Costs(read_cost(self.cost, labels, settings.reading()))
        )
        nested, *others = self.predictors(settings, cost).values()
        if others:
            raise UserError("this task takes one distance, rule and task.set; sweep with -m")
        if self.coverage is not None:
            check_choice("rule for task.coverage", nested.rule, NESTED_RULES)
            if self.alpha is not None:
                raise UserError("task.coverage takes the place of task.alpha: give only one")
        return nested

    def table(self, rows: pd.DataFrame, described: Floats, labels: Sequence[str]) -> pd.DataFrame:
        """Return `rows` with the columns of `describe`, under the user's own labels."""
        best, sureness = described[:, 0].astype(np.intp), described[:, 1]
        p, lower, upper, inside = np.split(described[:, 2:], len(PER_CLASS), axis=1)
        sets = inside > 0
        per_class = zip(PER_CLASS, (p, lower, upper, sets), strict=True)
        columns = {
            "prediction": pd.array(labels, dtype="str")[best],
            "set": _spelled(sets, labels),
            "set_size": sizes(sets),
            "robust_sm": sureness,
        }
        by_kind = {
            f"{kind}_{label}": a[:, k] for kind, a in per_class for k, label in enumerate(labels)
        }
        columns |= {name: by_kind[name] for name in class_columns(labels)}
        if self.threshold is not None:
            columns["reject"] = sureness <= self.threshold + TIE
        return pd.concat([rows[["row"]], pd.DataFrame(columns), rows.drop(columns="row")], axis=1)


def class_columns(labels: Sequence[str]) -> list[str]:
    """Return the names of the columns that each class has."""
    return [f"{kind}_{label}" for label in labels for kind in PER_CLASS]


def describe(decider: Decider, members: Floats) -> Floats:
    """Return for each row its best class, its robust margin, and then K columns each of the
    mean, the lower and the upper probabilities, and the predicted set."""
    hull = decider.nested.widest(members)
    sets, credal = decider.decide(hull), decider.credal_set(hull)
    best = best_class(hull.mean, decider.nested.cost, sets)
    centre, ordered = hull.points[:, 0], hull.points[:, 1:].copy()
    places = np.tile(np.arange(members.shape[1], dtype=float), (len(members), 1))
    if decider.nested.cost is None:
        sureness = robust_sum(ordered, centre, supporters(ordered, centre, places, "nearest"), "sm")
    else:
        sureness = robust_cost_margin(ordered, centre, places, "nearest", decider.nested.cost)
    return np.column_stack([best, sureness, hull.mean, credal.lower, credal.upper, sets])


def summary_table(result: Arrays) -> pd.DataFrame:
    """Return one row: how large the sets are, and the result's single numbers."""
    numbers = {name: [value.item()] for name, value in result.items() if value.size == 1}
    size = np.split(result["described"][:, 2:], len(PER_CLASS), axis=1)[-1].sum(axis=1)
    facts = {"rows": len(size), "determinacy": np.mean(size == 1), "mean_size": size.mean()}
    return pd.DataFrame(facts | numbers)


def _spelled(sets: Bools, labels: Sequence[str]) -> pd.api.extensions.ExtensionArray:
    """Return each set as "{a, b}". Only the distinct ones are spelled out."""
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    names = np.array(labels, dtype=object)
    return pd.array(["{" + ", ".join(names[row]) + "}" for row in sets[first]], dtype="str")[which]
