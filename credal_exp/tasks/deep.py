"""Neural ensembles on images (slides, "Compact deep ensembles")."""

from importlib.util import find_spec
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from credal_exp.cache import Arrays, Cache
from credal_exp.credal.arrays import Bools, Ints, blockwise
from credal_exp.credal.nested import NestedSets
from credal_exp.credal.ties import first_best
from credal_exp.credal.tuning import HeldOut, tuned
from credal_exp.credal.utilities import bayes_set, holds, sizes, utilities
from credal_exp.data.images import IMAGE_SETS, Images, load_images
from credal_exp.errors import UserError, missing_extra
from credal_exp.run.units import Unit
from credal_exp.tasks.averages import ratio
from credal_exp.tasks.base import CredalTask, Plan, Tables
from credal_exp.tasks.ensembles import NetworkOptions
from credal_exp.tasks.options import Count
from credal_exp.tasks.settings import Settings

VALIDATION_PART = 12  # the last twelfth of the training split: 5,000 of Fashion-MNIST's images
RowLimit = Annotated[Count, Field(ge=2 * VALIDATION_PART)] | None


class Deep(CredalTask):
    """Train on the training split, tune α on its last part, and measure on the test split."""

    rows: RowLimit

    def plan(self, settings: Settings) -> Plan:
        settings.single("rule")
        if len(self.set) > 1:
            raise UserError("this task takes one task.set; sweep over several with -m")
        options = settings.networks()
        train, validation, test = image_splits(settings, self.rows)
        predictors = list(self.predictors(settings).values())
        arguments = options, settings.cache_of("networks"), settings.seed, predictors, self.alphas

        def tables(results: list[Arrays]) -> Tables:
            labels = {
                "dataset": train.name,
                "ensemble": options.name,
                "distance": settings.distance,
            }
            return {"summary": pd.DataFrame(labels | results[0])}

        unit = Unit(evaluate, (train, validation, test, *arguments))
        return Plan([unit], tables, [train.record(), test.record()], solo=True)


def image_splits(settings: Settings, limit: int | None) -> tuple[Images, Images, Images]:
    """Return the training, validation and test images. `limit` caps each standard split."""
    if find_spec("torch") is None:
        raise missing_extra("deep", "a neural ensemble")
    settings.without_noise()
    settings.single("dataset")
    if settings.dataset[0] not in IMAGE_SETS:
        raise UserError(f"a neural ensemble needs images: dataset={', '.join(IMAGE_SETS)}")
    train, test = (
        load_images(settings.dataset[0], split, settings.downloads).part(slice(limit))
        for split in ("train", "test")
    )
    cut = len(train.y) - max(1, len(train.y) // VALIDATION_PART)
    return train.part(slice(cut)), train.part(slice(cut, None)), test


def evaluate(
    train: Images,
    validation: Images,
    test: Images,
    options: NetworkOptions,
    cache: Cache,
    seed: int,
    predictors: list[NestedSets],
    levels: tuple[float, ...],
) -> Arrays:
    """Return the measures of each predictor's distance."""
    ensemble = options.fit(options.trainer(train, cache), seed)
    held_out = HeldOut(ensemble.members(validation.pixels), validation.y)
    members, rows = ensemble.members(test.pixels), []
    for decider in tuned(predictors, [held_out], levels):
        p = blockwise(decider.nested.distance.centre, members)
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
    size, held = sizes(sets), holds(sets, y)
    several = size > 1
    return {
        "set_size": ratio(size[several].sum(), several.sum()),
        "right_single": ratio((right & ~several).sum(), right.sum()),
        "right_set": ratio((right & several).sum(), right.sum()),
        "wrong_set_with_truth": ratio((~right & several & held).sum(), (~right).sum()),
        "wrong_set_without": ratio((~right & several & ~held).sum(), (~right).sum()),
        "wrong_single": ratio((~right & ~several).sum(), (~right).sum()),
    }
