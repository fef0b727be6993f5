"""The format of saved models: each kind of part, its fields, and what they may hold.

Users keep these files, so the names here must not change within a `FORMAT`. Kernels check no
bounds: every index that one of them will follow is checked here.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from credal_exp.cache import Arrays
from credal_exp.credal import distances
from credal_exp.credal.conformal import Conformal
from credal_exp.credal.costs import Costs
from credal_exp.credal.deciders import AtLevel, BayesSet, CautiousSet, Decider, HeldOutSets
from credal_exp.credal.pooling import MOST_NOISE, Pooling
from credal_exp.credal.rules import BayesRule, BestClass, CredalRule, Rule
from credal_exp.ensembles.forest.compiled import CompiledForest
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.ensembles.forest.growing import Nodes
from credal_exp.ensembles.interface import Preprocessed
from credal_exp.ensembles.nearness import Standardiser
from credal_exp.ensembles.pool.boosting import BoostedTrees, TreeFeatures
from credal_exp.ensembles.pool.ensemble import FittedPool
from credal_exp.ensembles.pool.forecasters import KernelRidge, Linear, Quadratic, WordLogistic
from credal_exp.ensembles.pool.learners import LEARNERS, WORDS, Forecaster
from credal_exp.ensembles.pool.views import Space
from credal_exp.ensembles.training import Unchanged
from credal_exp.models.base import SetClassifier
from credal_exp.models.baselines import CautiousForest, NDCClassifier
from credal_exp.models.calibrated import CalibratedSetClassifier
from credal_exp.models.credal import CredalClassifier
from credal_exp.models.familiarity import Familiarity
from credal_exp.models.held_out import HeldOutScores
from credal_exp.models.model import Model
from credal_exp.models.saved.fields import (
    HUGE,
    Array,
    Field,
    Kind,
    Sizes,
    check,
    floats,
    indices,
    number,
    optional,
    several,
)
from credal_exp.readers.headers import TrainingFile
from credal_exp.schema.dates import DateStyle
from credal_exp.schema.encoding import Calendar, Encoding, Lookup, Rescaling
from credal_exp.schema.features import Feature
from credal_exp.schema.schema import Schema
from credal_exp.schema.table import FileLayout
from credal_exp.words import BUCKETS, WordWeights

NAMES = {
    CalibratedSetClassifier: "calibrated",
    CredalClassifier: "credal",
    NDCClassifier: "ndc",
    CautiousForest: "crf",
}
FORMAT = 2
# The fields that format 1 lacks, with the values that its models predicted by.
SINCE_FORMAT_2: dict[str, dict[str, Any]] = {
    "saved model": {"columns": None, "left_out": [], "held_out": None, "typical": None},
    "file": {"weight": None, "group": None},
    "feature": {"clocks": ["h:m", "h:m:s"], "rare_share": 0.0, "has_words": False},
    "encoding": {"dates": [], "words": None},
    "dates": {"offsets": None},
    "pooling": {"smoothing": 0.005},
    "conformal": {"always_best": True, "coverage": math.nan, "by": "all"},
    **{
        name: {"order": None} for name in ("Bayes set", "cautious set", "best class", "credal rule")
    },
}
RENAMED_IN_FORMAT_2 = {"expected": "training_file", "outlook": "held_out_sums"}

ANY = float(np.finfo(np.float64).max)
TEXTS, FRACTION, FLOOR = several(str), number(0, 1), number(5e-324, 1)
ENCODING = Encoding | Rescaling | Unchanged


@dataclass(frozen=True, eq=False)
class Saved:
    """A fitted `model`, and an `unfitted` classifier with its parameters.

    The `classes` have NumPy's type `class_type`. A model of format 1 has no `held_out` rows, but
    only their `class_sums`. The other fields are the classifier's attributes.
    """

    unfitted: SetClassifier
    classes: tuple[str | float, ...]
    class_type: str
    n_features: int
    feature_names: tuple[str, ...] | None
    schema: Schema | None
    model: Model
    training_file: TrainingFile | None
    held_out_sums: Arrays | None
    columns: tuple[str, ...] | None
    left_out: tuple[str | float, ...]
    held_out: HeldOutSets | None
    typical: tuple[float, ...] | None

    @classmethod
    def of(cls, fitted: SetClassifier) -> Saved:
        """Return what there is to keep of a classifier."""
        if type(fitted) not in NAMES:
            raise TypeError(f"only the set-valued classifiers can be saved, not {fitted!r}")
        check_is_fitted(fitted, "model_")
        unfitted = clone(clone(fitted).set_params(**fitted._fitted_with))
        if fitted.cost_parameter():  # the model has them
            unfitted.set_params(cost=None)
        names = getattr(fitted, "feature_names_in_", None)
        return cls(
            unfitted,
            tuple(fitted.classes_.tolist()),
            fitted.classes_.dtype.str,
            fitted.n_features_in_,
            None if names is None else tuple(names),
            fitted.schema_,
            fitted.model_,
            fitted.training_file_,
            fitted.held_out_.old_sums,
            fitted.columns_,
            tuple(fitted.left_out_),
            fitted.held_out_.rows(),
            fitted.typical_,
        )

    def classifier(self) -> SetClassifier:
        """Return the fitted classifier."""
        fitted = clone(self.unfitted)
        fitted.classes_ = np.array(self.classes, dtype=self.class_type)
        fitted.n_features_in_, fitted.schema_ = self.n_features, self.schema
        fitted.model_, fitted.training_file_ = self.model, self.training_file
        fitted.columns_, fitted.left_out_ = self.columns or self.feature_names, list(self.left_out)
        rows = self.held_out or HeldOutSets.joined([], len(self.classes))
        fitted.held_out_, fitted.typical_ = HeldOutScores(rows, self.held_out_sums), self.typical
        fitted.set_params(**fitted.cost_parameter())
        if self.feature_names is not None:
            fitted.feature_names_in_ = np.array(self.feature_names, dtype=object)
        fitted._remember_parameters()
        return fitted


def _width(saved: Saved) -> int:
    return saved.n_features if saved.schema is None else len(saved.schema.features_)


def _are_trees(nodes: Nodes, sizes: Sizes) -> bool:
    """Return whether every path goes forward to a leaf, and every leaf has values."""
    places, is_leaf, starts = np.arange(len(nodes.link)), nodes.feature < 0, nodes.starts
    return bool(
        len(nodes.roots)
        and np.where(is_leaf, nodes.link < len(nodes.size), nodes.link > places + 1).all()
        and (len(starts), starts[0], starts[-1]) == (len(nodes.size) + 1, 0, len(nodes.shares))
        and (np.diff(starts) > 0).all()
        and (nodes.shares.shape[1] == 1 or nodes.shares.shape == (len(nodes.size), sizes["K"]))
        and int(nodes.first_class.max()) + nodes.shares.shape[1] <= sizes["K"]
    )


def _is_forest(forest: CompiledForest, sizes: Sizes) -> bool:
    nodes, sums = forest.nodes, forest.nodes.shares.sum(axis=1)
    are_shares = (nodes.shares >= 0).all() and np.allclose(
        np.add.reduceat(sums, nodes.starts[:-1]), 1
    )
    has_sizes = forest.n_classes == sizes["K"] and nodes.feature.max() < forest.n_features
    return bool(are_shares and has_sizes)


def _is_boosted(boosted: BoostedTrees, sizes: Sizes) -> bool:
    features = boosted.features
    return bool(boosted.trees.feature.max() < features.n_cut + features.directions.shape[1])


def _is_pool(pool: FittedPool, sizes: Sizes) -> bool:
    (M, columns), E = pool.pooling.factors.shape, len(pool.pooling.weights)
    is_known = set(pool.views) <= {learner.view for learner in (*LEARNERS, WORDS)}
    return is_known and M > 0 and len(pool.views) == len(pool.forecasters) == E == columns - 1


def _is_model(model: Model, sizes: Sizes) -> bool:
    weights = getattr(getattr(model.decider, "rule", None), "weights", None)
    return weights is None or (len(weights) == model.members.shape[0] and weights.sum() > 0)


def _rows(rows: Any, sizes: Sizes) -> None:
    is_sparse = isinstance(rows, csr_array)
    check(rows.data if is_sparse else rows, floats("values" if is_sparse else "n P", -ANY, ANY), {})


def _class_sums(sums: Any, sizes: Sizes) -> None:
    for name in ("rows", "coverage", "u65", "mean_size"):
        check(sums[name], floats("1 K", 0), sizes)


def _order(order: Any, sizes: Sizes) -> None:
    check(order, optional(several(int)), sizes)
    if order is not None and sorted(order) != list(range(sizes["K"])):
        raise ValueError("it must have each class once")


RULE: dict[str, Field] = {
    "order": _order,
    "distance": distances.Distance,
    "costs": Costs | None,
    "weights": optional(floats("M", 0, 1)),
}

# Unfitted estimators are stored by their parameters, which predictions never read.
ESTIMATORS = {cls.__name__: cls for cls in (*NAMES, Forest)}

KINDS: dict[str, Kind] = {
    "saved model": Kind(
        Saved,
        {
            "classes": several(str | int | float),
            "class_type": str,
            "n_features": int,
            "feature_names": optional(TEXTS),
            "unfitted": SetClassifier,
            "schema": Schema | None,
            "training_file": TrainingFile | None,
            "held_out_sums": optional(_class_sums),
            "columns": optional(TEXTS),
            "left_out": several(str | int | float),
            "model": Model,
            "held_out": HeldOutSets | None,
            "typical": optional(several(float)),
        },
        lambda saved, _: saved.typical is None or len(saved.typical) == _width(saved),
    ),
    "held-out rows": Kind(
        HeldOutSets,
        {
            "p": floats("n K", 0, 2),
            "sets": Array(np.bool_, "n K"),
            "y": indices("n", "K"),
            "weights": floats("n", 0),
            "groups": indices("n", low=-1),
        },
    ),
    # From a table to numbers
    "schema": Kind(
        Schema,
        {
            "decimal": str | None,
            "dayfirst": bool | None,
            "mark_": str | None,
            "separator_": str | None,
            "features_": several(Feature),
        },
    ),
    "feature": Kind(
        Feature,
        {
            "name": str,
            "kind": str,
            "categories": TEXTS,
            "has_gaps": bool,
            "magnitudes": optional(several(float)),
            "in_per_cent": bool,
            "clocks": TEXTS,
            "dates": DateStyle,
            "rare_share": FRACTION,
            "has_words": bool,
        },
    ),
    "dates": Kind(
        DateStyle,
        {
            "dayfirst": bool | None,
            "separator": str | None,
            "years": optional(several(int)),
            "has_short_years": bool,
            "offsets": optional(several(int)),
        },
    ),
    "file": Kind(
        TrainingFile,
        {
            "layout": FileLayout,
            "target": str,
            "features": TEXTS,
            "weight": str | None,
            "group": str | None,
        },
    ),
    "layout": Kind(
        FileLayout,
        {"names": TEXTS, "has_header": bool, "second_header": TEXTS, "separator": str | None},
    ),
    "no encoding": Kind(Unchanged, {}),
    "rescaling": Kind(
        Rescaling,
        {
            "columns": indices("C"),
            "centres": floats("C", -ANY, ANY),
            "exponents": indices("C", 2000, -2000),
        },
    ),
    "lookup": Kind(
        Lookup,
        {"column": int, "codes": floats("V"), "table": Array(np.float32, "R D")},
        lambda lookup, _: len(lookup.table) == len(lookup.codes) + 1,
    ),
    "calendar": Kind(Calendar, {"column": int, "offset": number(-2, 2), "parts": TEXTS}),
    "words": Kind(WordWeights, {"buckets": indices("V", BUCKETS - 1), "weights": floats("V D")}),
    "encoding": Kind(
        Encoding,
        {
            "numbers": indices("P"),
            "rescaling": Rescaling,
            "medians": floats("N", -ANY, ANY),
            "gapped": indices("G", "N"),
            "text": several(Lookup),
            "dates": several(Calendar),
            "words": WordWeights | None,
        },
    ),
    # From numbers to members
    "model": Kind(
        Model,
        {
            "members": CompiledForest | FittedPool | Preprocessed,
            "decider": Decider,
            "familiar": Familiarity,
        },
        _is_model,
    ),
    "encoded": Kind(Preprocessed, {"transform": ENCODING, "ensemble": CompiledForest | FittedPool}),
    "forest": Kind(
        CompiledForest, {"nodes": Nodes, "n_features": int, "n_classes": int}, _is_forest
    ),
    "nodes": Kind(
        Nodes,
        {
            "feature": Array(np.int32, "N", -1),
            "roots": indices("M", "N"),
            "link": Array(np.int32, "N", 0, "N"),
            "threshold": floats("N", -ANY, ANY),
            "gaps_go_left": Array(np.bool_, "N"),
            "starts": indices("S"),
            "first_class": Array(np.uint32, "lines"),
            "shares": floats("lines width"),
            "size": floats("leaves", 1),
        },
        _are_trees,
    ),
    "pool": Kind(
        FittedPool,
        {"space": Space, "views": TEXTS, "forecasters": several(Forecaster), "pooling": Pooling},
        _is_pool,
    ),
    "standardiser": Kind(
        Standardiser, {"centre": floats("P", -ANY, ANY), "scale": floats("P", 5e-324, ANY)}
    ),
    "space": Kind(
        Space,
        {
            "standardiser": Standardiser,
            "columns": indices("C"),
            "axes": floats("C A"),
            "variances": floats("A", 0),
            "directions": floats("A D"),
            "ramp_columns": indices("R", "C"),
            "ramp_ends": floats("2 R"),
        },
        lambda space, _: (space.ramp_ends[0] < space.ramp_ends[1]).all(),
    ),
    "kernel ridge": Kind(
        KernelRidge,
        {
            "landmarks": floats("L P"),
            "width": number(1 / HUGE, HUGE),
            "power": number(1, 2),
            "coefficients": floats("L K"),
            "shares": floats("K", 0, 1),
        },
    ),
    "linear": Kind(Linear, {"coefficients": floats("P K"), "offsets": floats("K")}),
    "word logistic": Kind(WordLogistic, {"words": WordWeights, "offsets": floats("K")}),
    "tree features": Kind(
        TreeFeatures,
        {
            "columns": indices("C"),
            "n_cut": int,
            "scales": floats("C", 5e-324, ANY),
            "directions": floats("C D"),
        },
    ),
    "boosted trees": Kind(
        BoostedTrees,
        {"features": TreeFeatures, "trees": Nodes, "offsets": floats("K")},
        _is_boosted,
    ),
    "quadratic": Kind(
        Quadratic, {"whiteners": floats("D K D"), "centres": floats("K D"), "offsets": floats("K")}
    ),
    "pooling": Kind(
        Pooling,
        {
            "weights": floats("E", 0),
            "biases": floats("K"),
            "floors": floats("K", 1 / HUGE, 1),
            "noise": number(0, MOST_NOISE),
            "smoothing": number(1 / HUGE, 1),
            "factors": floats("M F", 0),
        },
    ),
    "familiarity": Kind(
        Familiarity,
        {
            "encode": ENCODING,
            "standardiser": Standardiser,
            "rows": _rows,
            "distances": floats("n", 0, np.inf),
            "doubts": floats("m"),
            "scores": floats("n", 0, 1),
        },
    ),
    # From members to sets
    "Bayes set": Kind(
        BayesSet,
        {"utility": str, "costs": Costs | None, "noise": number(0, MOST_NOISE), "order": _order},
    ),
    "cautious set": Kind(CautiousSet, {"s": number(0, np.inf), "largest": int, "order": _order}),
    "at level": Kind(
        AtLevel,
        {"rule": Rule, "level": number(0, 1, may_be_nan=True)},
        lambda at, _: not (at.rule.has_levels and np.isnan(at.level)),
    ),
    "conformal": Kind(
        Conformal,
        {
            "rule": Rule,
            "levels": several(number(0, 1, may_be_nan=True)),
            "thresholds": floats("K", 0, np.inf),
            "coverage": number(0, 1, may_be_nan=True),
            "by": str,
            "always_best": bool,
        },
        lambda sets, _: not (sets.rule.has_levels and np.isnan(sets.levels).any()),
    ),
    "best class": Kind(BestClass, RULE),
    "Bayes rule": Kind(BayesRule, RULE | {"utility": str, "is_tempered": bool}),
    "credal rule": Kind(
        CredalRule, RULE | {"name": str, "kind": str, "ties": str, "optimism": FRACTION}
    ),
    "costs": Kind(Costs, {"matrix": floats("K K", -ANY, ANY)}),
    "sqe": Kind(distances.SquaredEuclidean, {}),
    "l1": Kind(distances.Manhattan, {}),
    "kl": Kind(distances.KullbackLeibler, {"floor": FLOOR}),
    "pearson": Kind(distances.Pearson, {"floor": FLOOR}),
    "inner product": Kind(distances.InnerProduct, {}),
    "K divergence": Kind(distances.KDivergence, {"symmetric": bool, "scale": FRACTION}),
    "Lp": Kind(distances.Minkowski, {"order": number(1, np.inf)}),
}
