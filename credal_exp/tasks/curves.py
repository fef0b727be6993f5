"""What the reject and sampling tasks share: p*'s best class, its scores, and their tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Features, Floats, Ints
from credal_exp.credal.costs import Costs, best_class
from credal_exp.credal.distances import Distance, SquaredEuclidean
from credal_exp.credal.hulls import CentredMembers, Outputs
from credal_exp.credal.scores import FunctionScore, Plain, Robust, Score, extras_of, margin
from credal_exp.datasets.dataset import Dataset
from credal_exp.ensembles.training import Training
from credal_exp.metrics.measures import tidy_table
from credal_exp.metrics.standard_errors import estimate, paired_table
from credal_exp.models.predictors import fitted_scores
from credal_exp.options.base import Finite, OneOrMore, option
from credal_exp.options.methods import CostOptions, DistanceOptions, ScoreOptions
from credal_exp.options.shared import Settings
from credal_exp.tasks.folds import CrossValidation, FoldTask, plan_folds
from credal_exp.tasks.plans import Plan

THRESHOLDS = [step / 20 for step in range(1, 21)]


class Contest(NamedTuple):
    """Each of the `scores` under each of the `distances`, with any costs, and their thresholds."""

    distances: Sequence[Distance]
    scores: Sequence[Score]
    thresholds: Floats
    costs: Costs | None

    def outcomes(self, best: Ints, y: Ints) -> Arrays:
        """Return whether each of (…, n) predictions is right, and with costs what it costs."""
        right = {"accuracy": best == y}
        return right if self.costs is None else right | {"cost": self.costs.matrix[y, best]}

    def best_and_scores(
        self, training: Training, X: Features, distance: Distance, scores: Sequence[Score]
    ) -> tuple[Ints, Floats]:
        """Return p*'s best class, as (n,), and the scores, as (S, n)."""
        fitted, costs = training.fitted, self.costs
        plain = [score for score in scores if isinstance(score, Plain)]
        if len(plain) == len(scores):  # p* is enough, and the mean is known without any member
            is_mean = distance == SquaredEuclidean()
            centre = fitted.mean(X) if is_mean else fitted.map(distance.centre, X)
            return best_class(centre, costs), np.array([s.of_centre(centre, costs) for s in plain])
        scores = fitted_scores(scores, training, distance, costs)

        def columns(outputs: Outputs) -> Floats:
            centred = CentredMembers.of(outputs, distance, costs=costs)
            return np.column_stack([centred.best, *(score(centred) for score in scores)])

        best, *values = fitted.map(columns, X, extras_of(scores)).T
        return best.astype(np.intp), np.array(values)


class CurveNames(NamedTuple):
    """A task's main `measure`, what its curves go by, and what they have beside each threshold."""

    measure: str
    step: str
    companion: str


class CurveTask(ScoreOptions, CostOptions, DistanceOptions, FoldTask):
    """A task that orders rows by certainty scores."""

    thresholds: OneOrMore[Finite] = option(
        THRESHOLDS, "the scores at which to accept a row, or to stop labelling"
    )

    def plan_curves(
        self, settings: Settings, function: Callable[..., Arrays], names: CurveNames, growth: float
    ) -> Plan:
        """Plan `function(fold, contest)` for each fold, at a cost of rows ** `growth`."""
        distances, scores = self.distances(settings.distance), self.chosen_scores()
        axes = {"distance": list(distances), "score": list(scores)}
        thresholds, against = np.sort(self.thresholds), self.one_of(scores)

        def arguments(data: Dataset) -> tuple[Contest]:
            costs = self.costs(data.labels, settings)
            return (Contest([*distances.values()], [*scores.values()], thresholds, costs),)

        def tables(case: CrossValidation) -> dict[str, pd.DataFrame]:
            summary = estimate(case, names.measure)
            by_step = estimate(case, "accuracy") | estimate(case, "chosen_score")
            by_threshold = estimate(case, "threshold_accuracy", "accuracy")
            by_threshold |= estimate(case, names.companion)
            if self.cost is not None:
                summary |= estimate(case, "mean_cost")
                by_step |= estimate(case, "cost", "mean_cost")
                by_threshold |= estimate(case, "threshold_cost", "mean_cost")
            steps = range(by_step["accuracy"].shape[-1])
            return {
                "summary": tidy_table(axes, summary),
                "paired": paired_table(case, axes, against),
                f"by_{names.step}": tidy_table({**axes, names.step: steps}, by_step),
                "by_threshold": tidy_table({**axes, "threshold": thresholds}, by_threshold),
            }

        folds = self.all_folds(settings, shuffle_first=True)
        plan = plan_folds(folds, function, arguments, tables, growth)
        blind = [name for name, score in scores.items() if not sees_costs(score)]
        return plan if self.cost is None else replace(plan, facts={"without_costs": blind})


def sees_costs(score: Score) -> bool:
    """Return whether a score can depend on the costs."""
    if isinstance(score, FunctionScore):
        return score.function.asks_for("cost")
    return isinstance(score, Robust) or score == Plain(margin)
