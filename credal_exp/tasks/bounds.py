"""Credal sets against the true probabilities, in simulated worlds where those are known."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats
from credal_exp.credal.deciders import AtLevel
from credal_exp.credal.sets import CONTAINMENT
from credal_exp.ensembles.interface import Ensemble
from credal_exp.ensembles.training import Training
from credal_exp.metrics.measures import tidy_table
from credal_exp.models.model import Model
from credal_exp.models.predictors import Predictor, fit_models
from credal_exp.options.base import Count, OneOrMore, listed, one_of, option
from credal_exp.options.predictors import SetOptions, check_out_of_bag, whose_bounds
from credal_exp.options.shared import Settings
from credal_exp.run.units import Unit
from credal_exp.schema.table import FEWEST_ROWS, LIMITS
from credal_exp.splitting import Splits
from credal_exp.tasks.plans import Plan, Tables, Task

FEATURES, NEW_ROWS = 6, 1000
MEASURES = ("validity", "class_validity", "width")
# Each gives the classes' logits, from standard normal rows and a draw of three (6, K) matrices.
WORLDS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "linear": lambda X, W: X @ W[0],
    "curved": lambda X, W: 2 * np.sin(X @ W[0] / 2) + np.tanh(X @ W[1]) * (X @ W[2]) / 2,
    "steps": lambda X, W: 2 * (X > 0.3) @ W[0] + (X * np.roll(X, 1, axis=1) > 0) @ W[1],
}


class Bounds(SetOptions, Task):
    """Learn from rows of a world, and judge the credal sets of 1,000 new ones at every α."""

    shared_defaults = {"distance": ["sqe", "l1", "kl"]}

    worlds: OneOrMore[Annotated[str, one_of("world", WORLDS)]] = option(
        list(WORLDS), f"how the true probabilities depend on six features: {listed(WORLDS)}"
    )
    rows: Annotated[Count, Field(ge=FEWEST_ROWS, le=LIMITS["rows"])] = option(
        1000, "the number of training rows"
    )
    classes: Annotated[Count, Field(ge=2, le=LIMITS["classes"])] = option(
        3, "the number of classes"
    )
    repeats: Count = option(5, "how many worlds of each kind are drawn")
    tuning: Literal["cv", "oob"] = option(
        "cv", "how alpha is tuned: cv (ten inner folds), oob (out of bag)"
    )

    def plan(self, settings: Settings) -> Plan:
        rules = self.rules(settings)
        self.check_levels(rules)
        if self.tuning == "oob":
            check_out_of_bag(settings)
        predictors = [self.predictor_of(rule, self.tuning) for rule in rules.values()]
        evaluate = partial(evaluate_world, predictors, self.alphas, self.rows, self.classes)
        units = [
            Unit(evaluate, (world, settings.unfitted_ensemble(repeat), settings.seed + repeat))
            for world in self.worlds
            for repeat in range(self.repeats)
        ]
        axes = {"dataset": self.worlds, "predictor": list(rules)}

        def tables(results: list[Arrays]) -> Tables:
            def means(name: str) -> Floats:
                values = np.array([result[name] for result in results])
                return values.reshape(len(self.worlds), self.repeats, *values.shape[1:]).mean(1)

            curves = {name: means(name)[..., :-1] for name in MEASURES}
            tuned = {"alpha": means("alpha"), **{name: means(name)[..., -1] for name in MEASURES}}
            by_alpha = tidy_table({**axes, "alpha": self.alphas}, curves)
            return {"summary": tidy_table(axes, tuned), "by_alpha": by_alpha}

        sizes = {"rows": self.rows, "features": FEATURES, "classes": self.classes}
        inputs = [{"name": world, "source": "simulation", **sizes} for world in self.worlds]
        return Plan(units, tables, inputs, whose_bounds(rules))


def evaluate_world(
    predictors: Sequence[Predictor],
    levels: Sequence[float],
    n_rows: int,
    n_classes: int,
    world: str,
    ensemble: Ensemble,
    seed: int,
) -> Arrays:
    """Return each predictor's measures at each of the levels, and last at its tuned `alpha`."""
    random = np.random.default_rng(seed)
    W = random.normal(size=(3, FEATURES, n_classes))
    X = random.normal(size=(n_rows + NEW_ROWS, FEATURES))
    truth = softmax(WORLDS[world](X, W), axis=1)
    y = random.multinomial(1, truth[:n_rows]).argmax(axis=1)
    training = Training(ensemble, X[:n_rows], y, np.arange(n_classes), Splits(random_state=seed))
    models = fit_models(predictors, training)
    sums = [_sums(model, [*levels, model.level], X[n_rows:], truth[n_rows:]) for model in models]
    result = {name: np.array(sums)[..., i] / NEW_ROWS for i, name in enumerate(MEASURES)}
    return result | {"alpha": np.array([model.level for model in models])}


def _sums(model: Model, levels: Sequence[float], X: Floats, truth: Floats) -> Floats:
    """Return the `MEASURES` at each level, summed over the rows."""
    assert isinstance(model.decider, AtLevel)
    rule, sums = model.decider.rule, np.zeros((len(levels), len(MEASURES)))
    for rows in model.members.row_blocks(len(X)):
        centred, p = rule.centred(model.members.outputs(X[rows], rule.extras)), truth[rows]
        for own, level in zip(sums, levels, strict=True):
            credal = rule.credal_set(centred, level)
            is_within = (credal.lower - CONTAINMENT <= p) & (p <= credal.upper + CONTAINMENT)
            width = (credal.upper - credal.lower).mean(axis=1)
            own += credal.contains(p).sum(), is_within.mean(axis=1).sum(), width.sum()
    return sums
