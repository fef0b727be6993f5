"""One module for each protocol.

A task is a model of its own options, with a `plan`: the units of work, and the way from their
results to tables.
"""

from credal_exp.tasks import (
    alpha,
    bounds,
    decide,
    deep,
    ood,
    predict,
    reject,
    safety,
    sampling,
    setvalued,
    simplex,
    train,
)
from credal_exp.tasks.plans import Task

PROTOCOLS: dict[str, type[Task]] = {
    "setvalued": setvalued.SetValued,
    "reject": reject.Reject,
    "sampling": sampling.Sampling,
    "alpha": alpha.Alpha,
    "bounds": bounds.Bounds,
    "simplex": simplex.Simplex,
    "predict": predict.Predict,
    "train": train.Train,
    "decide": decide.Decide,
    "deep": deep.Deep,
    "ood": ood.OutOfDistribution,
    "safety": safety.Safety,
}
