"""Neural ensembles on images (slides, "Compact deep ensembles")."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Ints, blockwise
from credal_exp.credal.deciders import AtLevel, Decider, HeldOut, UnfittedDecider, fit_deciders
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import bayes_set, contains_truth, sizes, utilities
from credal_exp.data.images import Images
from credal_exp.errors import UserError
from credal_exp.evaluation.averages import ratio
from credal_exp.evaluation.images import ImageTask
from credal_exp.evaluation.plans import Plan, Tables
from credal_exp.run.units import Unit
from credal_exp.settings.own_methods import is_own
from credal_exp.settings.set_options import SetOptions
from credal_exp.settings.shared import Settings

if TYPE_CHECKING:
    from credal_exp.ensembles.neural.ensembles import NeuralEnsemble


class Deep(SetOptions, ImageTask):
    """Train on the training split, tune α on its last part, and measure on the test split."""

    shared_defaults = {
        "dataset": "fashion_mnist",
        "distance": ["sqe", "l1", "kl"],
        "ensemble": "bnn",
    }

    def plan(self, settings: Settings) -> Plan:
        settings.single("rule")
        options, rules = settings.networks(), self.rules(settings)
        # A user's rule has no distance, and its precise predictions are the mean's.
        distances = ["sqe"] if is_own(settings.rule[0]) else list(self.distances(settings.distance))
        if len(rules) > len(distances):
            raise UserError("this task takes one task.set; sweep over several with -m")
        deciders = [self.predictor_of(rule, "holdout") for rule in rules.values()]
        train, validation, test = self.image_splits(settings)
        recipe = options.recipe(
            options.trainer(train, settings.cache_of("networks")), settings.seed
        )

        def tables(results: list[Arrays]) -> Tables:
            labels = {"dataset": train.name, "ensemble": options.name, "distance": distances}
            return {"summary": pd.DataFrame(labels | results[0])}

        unit = Unit(evaluate, (recipe, validation, test, deciders))
        return Plan([unit], tables, [train.record(), test.record()], solo=True)


def evaluate(
    trained: Callable[[], "NeuralEnsemble"],
    validation: Images,
    test: Images,
    deciders: list[Decider | UnfittedDecider],
) -> Arrays:
    """Return the measures of each decider's distance."""
    ensemble = trained()
    held_out = HeldOut.of(ensemble.members(validation.pixels), validation.y)
    members, rows = ensemble.members(test.pixels), []
    for decider, _ in fit_deciders(deciders, [held_out], members.shape[2]):
        assert isinstance(decider, AtLevel)
        p = blockwise(decider.rule.distance.centre, members)
        right = first_best(p) == test.y
        row = {"accuracy": right.mean()}
        for utility in ("u65", "u80"):
            sets = bayes_set(p, utility)
            row[utility] = utilities(sets, test.y, utility).mean()
            row |= {f"{utility}_{k}": v for k, v in breakdown(sets, test.y, right).items()}
        sets = decider.predict(members)
        row |= {f"credal_{u}": utilities(sets, test.y, u).mean() for u in ("u65", "u80")}
        row |= {f"credal_{k}": v for k, v in breakdown(sets, test.y, right).items()}
        rows.append(row | {"alpha": decider.level})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def breakdown(sets: Bools, y: Ints, right: Bools) -> Arrays:
    """Return the size of the larger sets, and what the sets make of the rows whose precise
    prediction is `right`, and of the others."""
    size, held = sizes(sets), contains_truth(sets, y)
    several = size > 1
    return {
        "set_size": ratio(size[several].sum(), several.sum()),
        "right_single": ratio((right & ~several).sum(), right.sum()),
        "right_set": ratio((right & several).sum(), right.sum()),
        "wrong_set_with_truth": ratio((~right & several & held).sum(), (~right).sum()),
        "wrong_set_without": ratio((~right & several & ~held).sum(), (~right).sum()),
        "wrong_single": ratio((~right & ~several).sum(), (~right).sum()),
    }
