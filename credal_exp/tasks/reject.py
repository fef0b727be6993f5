"""Classification with a reject option (section 6.1.2): Figs. 5 and 6."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from credal_exp.cache import Arrays
from credal_exp.credal.scores import SCORES
from credal_exp.credal.ties import TIE, ascending
from credal_exp.tasks.averages import estimate, ratio, tidy_table
from credal_exp.tasks.base import Plan, Tables
from credal_exp.tasks.certainty import FOLDS, THRESHOLDS, CertaintyTask, Judge
from credal_exp.tasks.folds import Fold, folds_of, plan_folds
from credal_exp.tasks.options import OneOrMore, one_of
from credal_exp.tasks.settings import Settings


class Reject(CertaintyTask):
    """Train on a fifth of the rows, and reject the least sure of the others."""

    scores: OneOrMore[Annotated[str, one_of("score", SCORES)]]

    def plan(self, settings: Settings) -> Plan:
        axes = {"distance": settings.distance, "score": self.scores}

        def tables(results: Arrays) -> Tables:
            rejections = range(results["accuracy"].shape[-1])
            return {
                "summary": tidy_table(axes, estimate("aurc", results["aurc"])),
                "by_rejections": tidy_table(
                    axes | {"rejections": rejections},
                    estimate("accuracy", results["accuracy"])
                    | estimate("chosen_score", results["chosen_score"]),
                ),
                "by_threshold": tidy_table(
                    axes | {"threshold": THRESHOLDS},
                    estimate("accuracy", results["accepted_accuracy"])
                    | estimate("acceptance_rate", results["acceptance_rate"]),
                ),
            }

        judges = self.judges(settings)
        folds = folds_of(settings, self.repeats, FOLDS, shuffle_first=True)
        return plan_folds(folds, evaluate_fold, (judges, self.scores), tables)


def evaluate_fold(fold: Fold, judges: Sequence[Judge], scores: Sequence[str]) -> Arrays:
    """Return the curves of one fold, each as (distances, scores, …)."""
    split = fold.split(reverse=True)
    fitted = fold.fit(split.X, split.y)
    best, sureness = (
        np.stack(part)
        for part in zip(
            *(judge.assess(fitted, split.X_test, scores) for judge in judges), strict=True
        )
    )
    order = ascending(sureness)
    sureness = np.take_along_axis(sureness, order, axis=2)
    right = np.take_along_axis((best == split.y_test)[:, None], order, axis=2)
    n = len(split.y_test)
    # Entry r is about the rows that are left after r rejections; entry n about none.
    n_right = np.pad(right[..., ::-1].cumsum(axis=2)[..., ::-1], ((0, 0), (0, 0), (0, 1)))
    accuracy = ratio(n_right, np.arange(n, -1, -1))
    rejected = (sureness[:, :, None] <= THRESHOLDS[:, None] + TIE).sum(axis=3)
    smallest_test = len(fold.data.y) - math.ceil(len(fold.data.y) / FOLDS)
    return {
        "aurc": 1 - accuracy[..., :n].mean(axis=2),
        "accuracy": accuracy[..., :smallest_test],
        "chosen_score": sureness[..., :smallest_test],
        "accepted_accuracy": np.take_along_axis(accuracy, rejected, axis=2),
        "acceptance_rate": 1 - rejected / n,
    }
