"""What the reject and sampling tasks share: p*'s best class, and how sure the ensemble is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.distances import Distance, SquaredEuclidean
from credal_exp.credal.scores import AGREEING, plain_score, robust_sum, supporters
from credal_exp.credal.ties import first_best
from credal_exp.ensembles.fitted import FittedEnsemble
from credal_exp.tasks.base import Task
from credal_exp.tasks.options import Count, OpenFraction, one_of
from credal_exp.tasks.settings import Settings

FOLDS = 5
THRESHOLDS = np.arange(1, 21) / 20


@dataclass(frozen=True)
class Judge:
    """Scores rows under one distance."""

    distance: Distance
    agreeing: str

    def assess(
        self, fitted: FittedEnsemble, X: Floats, scores: Sequence[str]
    ) -> tuple[Ints, Floats]:
        """Return p*'s best class, as (n,), and the scores, as (S, n)."""

        def centre_and_scores(members: Floats) -> Floats:
            centre, distances = self.distance.locate(members)
            counted = supporters(members, centre, distances, self.agreeing)
            sums = [robust_sum(members, centre, counted, name) for name in robust]
            return np.column_stack([*sums, centre])

        robust = [name.removeprefix("robust_") for name in scores if name.startswith("robust_")]
        if robust:
            columns = fitted.map(centre_and_scores, X)
        elif self.distance == SquaredEuclidean():  # the mean, for which no member need be kept
            columns = fitted.mean(X)
        else:
            columns = fitted.map(self.distance.centre, X)
        sums, centre = iter(columns.T), columns[:, len(robust) :]
        values = [next(sums) if s.startswith("robust_") else plain_score(centre, s) for s in scores]
        return first_best(centre), np.array(values)


class CertaintyTask(Task):
    """A task that compares certainty scores."""

    repeats: Count
    floor: OpenFraction
    agreeing: Annotated[str, one_of("value of agreeing", AGREEING)]

    def judges(self, settings: Settings) -> list[Judge]:
        """Return a judge for each distance."""
        return [Judge(d, self.agreeing) for d in settings.distances(self.floor).values()]
