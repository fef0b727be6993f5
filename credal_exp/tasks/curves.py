"""What the reject and sampling tasks share: p*'s best class, its scores, and their tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.distances import Distance, SquaredEuclidean
from credal_exp.credal.hulls import CentredMembers
from credal_exp.credal.scores import Plain, Score
from credal_exp.credal.ties import first_best
from credal_exp.ensembles.interface import FittedEnsemble
from credal_exp.metrics.measures import tidy_table
from credal_exp.metrics.standard_errors import estimate, paired_table
from credal_exp.tasks.folds import CrossValidation

THRESHOLDS = np.arange(1, 21) / 20


def best_and_scores(
    fitted: FittedEnsemble, X: Floats, distance: Distance, scores: Sequence[Score]
) -> tuple[Ints, Floats]:
    """Return p*'s best class, as (n,), and the scores, as (S, n)."""
    plain = [score for score in scores if isinstance(score, Plain)]
    if len(plain) == len(scores):  # p* is enough, and the mean is known without any member
        is_mean = distance == SquaredEuclidean()
        centre = fitted.mean(X) if is_mean else fitted.map(distance.centre, X)
        return first_best(centre), np.array([score.of(centre) for score in plain])

    def columns(members: Floats) -> Floats:
        centred = CentredMembers(members, distance)
        return np.column_stack([first_best(centred.centre), *(score(centred) for score in scores)])

    best, *values = fitted.map(columns, X).T
    return best.astype(np.intp), np.array(values)


def curve_tables(
    case: CrossValidation, axes: Mapping[str, list[str]], measure: str, step: str, companion: str
) -> dict[str, pd.DataFrame]:
    """Return the summary of one `measure`, the accuracy and the chosen score at each `step`, and
    the accuracy and its `companion` at each threshold; and the tests of pairs of scores."""
    by_step = estimate(case, "accuracy") | estimate(case, "chosen_score")
    by_threshold = estimate(case, "threshold_accuracy", "accuracy") | estimate(case, companion)
    steps = range(by_step["accuracy"].shape[-1])
    return {
        "summary": tidy_table(axes, estimate(case, measure)),
        "paired": paired_table(case, axes),
        f"by_{step}": tidy_table({**axes, step: steps}, by_step),
        "by_threshold": tidy_table({**axes, "threshold": THRESHOLDS}, by_threshold),
    }
