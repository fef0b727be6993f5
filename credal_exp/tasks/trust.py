"""How far to trust a user's own model, beyond the scores of its sets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import HeldOutSets
from credal_exp.credal.grades import Order, listing
from credal_exp.metrics.measures import mean_cost, measures_by_row, no_learning_cost
from credal_exp.metrics.probabilities import probability_measures, probability_sums, reliability
from credal_exp.models.held_out import conformal_sets

COVERAGES = (0.8, 0.9, 0.95, 0.99)
MEASURES = ("coverage", "mean_size", "determinacy")


def ranking_and_costs(rows: HeldOutSets, costs: Costs | None) -> dict[str, float]:
    """Return the AUC of some rows' probabilities, and any mean cost beside that of no learning."""
    if not len(rows.y):
        return {}
    found = {
        "auc": float(probability_measures(probability_sums(rows.p, rows.y, rows.weights))["auc"])
    }
    if costs is not None:
        found["mean_cost"] = mean_cost(rows, costs)
        found["no_learning_cost"] = no_learning_cost(rows.y, rows.weights, costs)
    return found


def trust_tables(
    rows: HeldOutSets, labels: Sequence[str], costs: Costs | None, order: Order
) -> dict[str, pd.DataFrame]:
    """Return the points of a reliability plot, and the sets that each coverage would give."""
    if not len(rows.y):
        return {}
    points = [
        pd.DataFrame({"class": labels[k], **reliability(rows.p[:, k], rows.y == k, rows.weights)})
        for k in listing(order, len(labels))
    ]
    by_coverage = []
    for coverage in COVERAGES:
        _, found = conformal_sets(rows, coverage, "all", costs, order)
        assert found is not None
        by_row = measures_by_row(found.sets, rows.y, {})
        means = {name: np.average(by_row[name], weights=rows.weights) for name in MEASURES}
        by_coverage.append({"asked": coverage, **means})
    return {"reliability": pd.concat(points), "by_coverage": pd.DataFrame(by_coverage)}
