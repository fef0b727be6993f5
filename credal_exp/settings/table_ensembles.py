"""The built-in ensembles for tables, each with its options."""

from typing import Literal

from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier
from sklearn.tree import DecisionTreeClassifier

from credal_exp.ensembles.forest import Forest
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.ensembles.pool.calibrated import TREES, Pool
from credal_exp.options import Count, option
from credal_exp.settings.ensembles import Members, Share, TableEnsemble


class _Trees(TableEnsemble):
    n_estimators: Members = option(100, "the number of members")
    min_samples_leaf: Count = option(5, "the fewest rows in a leaf")
    max_depth: Count | None = option(None, "the greatest depth of a tree; null is no limit")
    bootstrap: bool = option(True, "whether a member's rows are drawn with replacement")


class ForestOptions(_Trees):
    """The paper's random forest, compiled."""

    max_features: Literal["sqrt", "log2"] | Count | Share | None = option(
        "sqrt", "the features tried at a split: sqrt, log2, a number, a share, or null for all"
    )
    criterion: Literal["gini", "entropy"] = option("gini", "what a split reduces: gini, entropy")

    def build(self, seed: int, n_jobs: int | None = None) -> Ensemble:
        return Forest(**self.read(*self.defaults()), n_jobs=n_jobs, random_state=seed)


class ExtraTreesOptions(ForestOptions):
    """scikit-learn's extra trees."""

    other_defaults = {"bootstrap": False}

    def build(self, seed: int, n_jobs: int | None = None) -> Ensemble:
        return ExtraTreesClassifier(**self.read(*self.defaults()), n_jobs=n_jobs, random_state=seed)


class BaggingOptions(_Trees):
    """scikit-learn's bagging of decision trees."""

    max_samples: Share = option(1.0, "the share of rows that a member sees")
    max_features: Share = option(1.0, "the share of features that a member sees")

    def build(self, seed: int, n_jobs: int | None = None) -> Ensemble:
        tree = DecisionTreeClassifier(**self.read("min_samples_leaf", "max_depth"))
        options = self.read("n_estimators", "max_samples", "max_features", "bootstrap")
        return BaggingClassifier(tree, **options, n_jobs=n_jobs, random_state=seed)


class PoolOptions(TableEnsemble):
    """The calibrated pool of forests, kernel machines and linear models."""

    n_estimators: Members = option(TREES, "the trees in each of its five forests")
    denoise: bool = option(False, "whether to take what the pool cannot explain for wrong labels")

    def build(self, seed: int, n_jobs: int | None = None) -> Ensemble:
        return Pool(self.n_estimators, self.denoise, n_jobs, seed)
