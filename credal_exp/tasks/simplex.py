"""The members of one row of a three-class data set: Figs. 1 and 2."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from credal_exp.cache import Arrays
from credal_exp.credal.distances import Distance
from credal_exp.credal.scores import agreeing_members, counted_members, margin
from credal_exp.credal.ties import ascending, first_best
from credal_exp.datasets.dataset import Dataset
from credal_exp.ensembles.interface import Ensemble
from credal_exp.errors import UserError
from credal_exp.options.base import Fraction, OneOrMore, option
from credal_exp.options.methods import DistanceOptions
from credal_exp.options.shared import Settings
from credal_exp.run.units import Unit
from credal_exp.tasks.folds import training_on
from credal_exp.tasks.plans import Plan, Tables, Task


class Simplex(DistanceOptions, Task):
    """The row is left out of the ensemble's training, with its group, its copies and later rows."""

    shared_defaults = {"dataset": "wine"}

    row: Annotated[int, Field(ge=0, strict=True)] | None = option(
        None, "the row to draw, counted from 0; null picks one that is in doubt"
    )
    alphas: OneOrMore[Fraction] = option([0, 0.5, 0.75], "the alphas of the hulls to draw")

    def plan(self, settings: Settings) -> Plan:
        self.read("alphas")  # for the report
        settings.single("distance")
        data, *others = settings.tables()
        if others or len(data.labels) != 3:
            raise UserError("task=simplex needs one data set with three classes, such as wine")
        place = {row: i for i, row in enumerate(data.row_numbers.tolist())}.get(self.row)
        if self.row is not None and place is None:
            last = data.row_numbers[-1]
            raise UserError(f"task.row={self.row} is no labelled row of {data.name}'s, 0 to {last}")
        (distance,) = self.distances(settings.distance).values()

        def tables(results: list[Arrays]) -> Tables:
            (result,) = results
            points = pd.DataFrame(result["points"], columns=[f"p_{c}" for c in data.labels])
            row = data.row_numbers[result["row"]]
            where = {"dataset": data.name, "row": row, "rank": points.index}
            labels = pd.DataFrame(where | {"agrees": result["agrees"]})
            return {"members": pd.concat([labels, points], axis=1)}

        unit = Unit(locate_row, (data, settings.unfitted_ensemble(), distance, place))
        return Plan([unit], tables, [data.record()], data.notes)


def locate_row(data: Dataset, ensemble: Ensemble, distance: Distance, row: int | None) -> Arrays:
    """Return p* and then the members, nearest first, and which of them count in (44)."""
    training = training_on(data, ensemble)
    if row is None:  # one in doubt, but with a best class: the tenth percentile of the margin
        margins = margin(training.fitted.mean(data.X))
        row = int(ascending(margins)[len(margins) // 10])
    others = data.dependence.apart_from(np.array([row]), np.delete(np.arange(len(data.y)), row))
    if not len(others):
        raise UserError(
            f"no row is left to learn from for row {data.row_numbers[row]}; set task.row"
        )
    members = training.part(others).fitted.members(data.X[[row]])
    centre, distances = distance.locate(members)
    counted = counted_members(agreeing_members(members, first_best(centre)), distances, "nearest")
    order, agrees = ascending(distances)[0], counted[0]
    points = np.vstack([centre, members[0, order]])
    return {"row": np.array(row), "points": points, "agrees": np.append(True, agrees[order])}
