"""Neural ensembles on images (slides, "Compact deep ensembles")."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Bools, Ints, blockwise
from credal_exp.credal.deciders import AtLevel, Decider
from credal_exp.credal.ties import first_best
from credal_exp.credal.utilities import bayes_set, contains_truth, sizes, utilities
from credal_exp.datasets.images import IMAGE_SETS, N_CLASSES, Images, load_images
from credal_exp.ensembles.training import Training
from credal_exp.errors import UserError
from credal_exp.metrics.measures import ratio
from credal_exp.models.predictors import Predictor, fit_models
from credal_exp.options.base import Count, option
from credal_exp.options.predictors import SetOptions
from credal_exp.options.shared import Settings
from credal_exp.run.units import Unit
from credal_exp.splitting import Splits, TrainTest
from credal_exp.tasks.plans import Plan, Tables, Task

VALIDATION_PART = 12  # the last twelfth of the training split: 5,000 of Fashion-MNIST's images


class ImageTask(Task):
    """A task that can run on images."""

    rows: Annotated[Count, Field(ge=2 * VALIDATION_PART)] | None = option(
        None, "how many images of each split to use; null is all"
    )

    def images(self, name: str, split: str, settings: Settings) -> Images:
        """Return one of a data set's standard splits."""
        return load_images(name, split, settings.downloads).part(slice(self.rows))

    def image_splits(self, settings: Settings) -> tuple[Images, TrainTest, Images]:
        """Return the training images, their rows to fit on and to tune on, and the test images."""
        settings.single("dataset")
        (name,) = settings.dataset
        if name not in IMAGE_SETS:
            raise UserError(f"a neural ensemble needs images: dataset={', '.join(IMAGE_SETS)}")
        train, test = (self.images(name, split, settings) for split in ("train", "test"))
        cut = len(train.y) - max(1, len(train.y) // VALIDATION_PART)
        return train, (np.arange(cut), np.arange(cut, len(train.y))), test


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
        # A user's rule has no distance, and its precise predictions are the mean's,
        # unless it asks for the representative. Nor has a user's set more than one.
        has_distance = "distance" in settings.were_read()
        distances = (
            list(self.distances(settings.distance))[: len(rules)] if has_distance else ["sqe"]
        )
        if len(rules) > len(distances):
            raise UserError("this task takes one task.set; sweep over several with -m")
        deciders = [self.predictor_of(rule, "split") for rule in rules.values()]
        train, parts, test = self.image_splits(settings)
        ensemble = options.build(train.name, settings.seed, settings.cache_of("networks"))
        training = Training(ensemble, train.pixels, train.y, np.arange(N_CLASSES), Splits([parts]))
        if isinstance(deciders[0], Decider):  # with nothing to tune, it learns from the same rows
            training = training.part(parts[0])

        def tables(results: list[Arrays]) -> Tables:
            labels = {"dataset": train.name, "ensemble": options.name, "distance": distances}
            return {"summary": pd.DataFrame(labels | results[0])}

        unit = Unit(evaluate, (training, test, deciders))
        return Plan([unit], tables, [train.record(), test.record()], solo=True)


def evaluate(training: Training, test: Images, deciders: Sequence[Predictor]) -> Arrays:
    """Return the measures of each decider's distance."""
    models, rows = fit_models(deciders, training), []
    members = models[0].members.members(test.pixels)
    for model in models:
        decider = model.decider
        assert isinstance(decider, AtLevel)
        p = blockwise(decider.rule.distance.centre, members)
        right = first_best(p) == test.y
        row = {"accuracy": right.mean()}
        for utility in ("u65", "u80"):
            sets = bayes_set(p, utility)
            row[utility] = utilities(sets, test.y, utility).mean()
            row |= {f"{utility}_{k}": v for k, v in breakdown(sets, test.y, right).items()}
        sets = model.predict_set(test.pixels) if decider.extras else decider.predict(members)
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
        "right_single": ratio((right & (size == 1)).sum(), right.sum()),
        "right_set": ratio((right & several).sum(), right.sum()),
        "wrong_set_with_truth": ratio((~right & several & held).sum(), (~right).sum()),
        "wrong_set_without": ratio((~right & several & ~held).sum(), (~right).sum()),
        "wrong_single": ratio((~right & (size == 1)).sum(), (~right).sum()),
    }
