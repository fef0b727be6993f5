"""The members of one row of a three-class data set: Figs. 1 and 2."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from credal_exp.cache import Arrays
from credal_exp.credal.distances import Distance
from credal_exp.credal.scores import plain_score, supporters
from credal_exp.credal.ties import ascending
from credal_exp.data.dataset import Dataset
from credal_exp.ensembles.fitting import fit_ensemble
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.errors import UserError
from credal_exp.run.units import Unit
from credal_exp.tasks.base import Plan, Tables, Task
from credal_exp.tasks.options import Fraction, OneOrMore, OpenFraction
from credal_exp.tasks.settings import Settings


class Simplex(Task):
    """The row is left out of the ensemble's training."""

    row: Annotated[int, Field(ge=0, strict=True)] | None
    alphas: OneOrMore[Fraction]
    floor: OpenFraction

    def plan(self, settings: Settings) -> Plan:
        settings.without_noise()
        settings.single("distance")
        data, *others = settings.tables()
        if others or len(data.labels) != 3:
            raise UserError("task=simplex needs one data set with three classes, such as wine")
        if self.row is not None and self.row >= len(data.y):
            raise UserError(f"task.row={self.row}: {data.name} has the rows 0 to {len(data.y) - 1}")
        (distance,) = settings.distances(self.floor).values()

        def tables(results: list[Arrays]) -> Tables:
            (result,) = results
            points = pd.DataFrame(result["points"], columns=[f"p_{c}" for c in data.labels])
            where = {"dataset": data.name, "row": result["row"].item(), "rank": points.index}
            labels = pd.DataFrame(where | {"agrees": result["agrees"]})
            return {"members": pd.concat([labels, points], axis=1)}

        unit = Unit(locate_row, (data, settings.trees(data), distance, self.row))
        return Plan([unit], tables, [data.record()], data.notes)


def locate_row(data: Dataset, ensemble: Ensemble, distance: Distance, row: int | None) -> Arrays:
    """Return p* and then the members, nearest first, and which of them count in (44)."""
    if row is None:  # one in doubt, but with a best class: the tenth percentile of the margin
        margins = plain_score(
            fit_ensemble(ensemble, data.X, data.y, data.classes).mean(data.X), "sm"
        )
        row = int(ascending(margins)[len(margins) // 10])
    others = np.arange(len(data.y)) != row
    fitted = fit_ensemble(ensemble, data.X[others], data.y[others], data.classes)
    members = fitted.members(data.X[[row]])
    centre, distances = distance.locate(members)
    order, agrees = ascending(distances)[0], supporters(members, centre, distances, "nearest")[0]
    points = np.vstack([centre, members[0, order]])
    return {"row": np.array(row), "points": points, "agrees": np.append(True, agrees[order])}
