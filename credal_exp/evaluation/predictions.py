"""`predictions.csv`, which the predict and decide tasks both write."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Floats, map_row_blocks
from credal_exp.credal.costs import best_class
from credal_exp.credal.deciders import Decider
from credal_exp.credal.scores import margin, robust_margin
from credal_exp.credal.ties import TIE
from credal_exp.credal.utilities import sizes
from credal_exp.ensembles.copies import row_ids
from credal_exp.evaluation.plans import Tables, Task
from credal_exp.options import Fraction, option
from credal_exp.predictors.models import EnsembleModel, Model

PER_CLASS = ("p", "lower", "upper", "in")
OWN_COLUMNS = ("row", "prediction", "set", "set_size", "robust_sm", "unfamiliar", "reject")
NEXT_ROWS = 20


class PredictingTask(Task):
    """A task that predicts the rows of a file."""

    threshold: Fraction | None = option(
        None, "marks the rows whose robust_sm is at most this as rejected"
    )


def prediction_tables(
    rows: pd.DataFrame,
    result: Arrays,
    labels: Sequence[str],
    threshold: float | None,
    to_label: Bools,
) -> Tables:
    """Return `rows` with the columns that are `described`, under the user's own labels; the
    least sure of those that are `to_label`; and a summary with the result's single numbers."""
    described = result["described"]
    best, sureness = described[:, 0].astype(np.intp), described[:, 1]
    p, lower, upper, inside = np.split(described[:, 2:], len(PER_CLASS), axis=1)
    sets = inside > 0
    size = sizes(sets)
    columns = {
        "prediction": pd.array(labels, dtype="str")[best],
        "set": _spelled(sets, labels),
        "set_size": size,
        "robust_sm": sureness,
    }
    columns |= {"unfamiliar": result["unfamiliar"]} if "unfamiliar" in result else {}
    per_class = (values[:, k] for k in range(len(labels)) for values in (p, lower, upper, sets))
    columns |= zip(class_columns(labels), per_class, strict=True)
    if threshold is not None:
        columns["reject"] = sureness <= threshold + TIE
    parts = [rows[["row"]], pd.DataFrame(columns), rows.drop(columns="row")]
    numbers = {name: value.item() for name, value in result.items() if value.ndim == 0}
    facts = {"rows": len(size), "determinacy": np.mean(size == 1), "mean_size": size.mean()}
    table, unsure = pd.concat(parts, axis=1), pd.Series(sureness)[to_label].nsmallest(NEXT_ROWS)
    return {
        "predictions": table,
        "summary": pd.DataFrame([facts | numbers]),
        "label_next": table.loc[unsure.index].drop(columns=class_columns(labels)),
    }


def worth_labelling(X: Floats, labelled: Bools) -> Bools:
    """Mark the rows that have no label, but only the first of any that are equal."""
    wanted = ~labelled
    wanted[wanted] = ~pd.Series(row_ids(X.reshape(len(X), -1))[wanted]).duplicated()
    return wanted


def class_columns(labels: Sequence[str]) -> list[str]:
    """Return the names of the columns that each class has."""
    return [f"{kind}_{label}" for label in labels for kind in PER_CLASS]


def describe(model: Model, X: Floats) -> Floats:
    """Return for each row its best class, its robust margin, and then K columns each of the
    mean, the lower and the upper probabilities, and the predicted set.

    A model whose sets are not made of members has no bounds, and the plain margin.
    """
    if isinstance(model, EnsembleModel) and model.decider.reads != "counts":
        return model.members.map(partial(_with_credal_set, model.decider), X)

    def block(rows: slice) -> Floats:
        p, sets = model.predict_proba(X[rows]), model.predict_set(X[rows])
        bound = np.full_like(p, np.nan)
        return np.column_stack([best_class(p, among=sets), margin(p), p, bound, bound, sets])

    return map_row_blocks(block, len(X), 1, 1 << 14)


def know_nothing(described: Floats, rows: Bools) -> None:
    """Give some rows every class, a score of 0, and bounds of 0 and 1 if the model has any."""
    _, lower, upper, inside = np.split(described[:, 2:], len(PER_CLASS), axis=1)
    described[rows, 1], inside[rows] = 0, 1
    lower[rows], upper[rows] = 0 * lower[rows], 0 * upper[rows] + 1


def mean_in(described: Floats) -> Floats:
    """Return the (n, K) probabilities of described rows."""
    return np.split(described[:, 2:], len(PER_CLASS), axis=1)[0]


def sets_in(described: Floats) -> Bools:
    """Return the (n, K) sets of described rows."""
    return np.split(described[:, 2:], len(PER_CLASS), axis=1)[-1] > 0


def _with_credal_set(decider: Decider, members: Floats) -> Floats:
    centred, costs = decider.centred(members), decider.costs_of_errors()
    sets, credal = decider.decide(centred), decider.credal_set(centred)
    best, sureness = best_class(centred.mean, costs, sets), robust_margin(centred, costs)
    return np.column_stack([best, sureness, centred.mean, credal.lower, credal.upper, sets])


def _spelled(sets: Bools, labels: Sequence[str]) -> pd.api.extensions.ExtensionArray:
    """Return each set as "{a, b}". Only the distinct ones are spelled out."""
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    names = np.array(labels, dtype=object)
    return pd.array(["{" + ", ".join(names[row]) + "}" for row in sets[first]], dtype="str")[which]
