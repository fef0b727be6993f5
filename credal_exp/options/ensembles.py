"""The ensembles that `ensemble=` names, each with its options."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, Literal

from numpy.typing import NDArray
from pydantic import ConfigDict, Field
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier
from sklearn.tree import DecisionTreeClassifier

from credal_exp.cache import Cache
from credal_exp.credal.arrays import Features, Ints
from credal_exp.datasets.images import IMAGE_SETS
from credal_exp.ensembles.adapters import MEMBERS, Bagged, EnsembleLike, abilities_of, as_ensemble
from credal_exp.ensembles.forest.estimator import Forest
from credal_exp.ensembles.interface import Abilities, Ensemble, FittedEnsemble, Wrapped
from credal_exp.ensembles.pool.ensemble import TREES
from credal_exp.models.calibrated import CalibratedSetClassifier
from credal_exp.options.base import Count, Options, option
from credal_exp.options.methods import check_fittable
from credal_exp.options.own_methods import TARGET, OwnMethod, load, names_of
from credal_exp.schema.table import LIMITS
from credal_exp.splitting import INDEPENDENT, Dependence

Members = Annotated[Count, Field(le=LIMITS["members"])]
Share = Annotated[float, Field(gt=0, le=1)]


class EnsembleOptions(Options):
    """Any ensemble. The first line of its docstring is its help."""

    name: str

    @property
    def title(self) -> str:
        """Its name in the output."""
        return self.name


class TableEnsemble(EnsembleOptions):
    """An ensemble for tables."""

    @abstractmethod
    def build(self, seed: int, n_jobs: int | None = None) -> EnsembleLike:
        """Return the unfitted ensemble, as the estimators take it."""

    @property
    def abilities(self) -> Abilities:
        """What it can give."""
        return abilities_of(self.build(0))


class _Trees(TableEnsemble):
    n_estimators: Members = option(100, "the number of members")
    min_samples_leaf: Count = option(5, "the fewest rows in a leaf")
    max_depth: Count | None = option(None, "the greatest depth of a tree; null is no limit")
    bootstrap: bool = option(True, "whether a member's rows are drawn with replacement")
    class_weight: Literal["balanced"] | None = option(
        None, "balanced gives every class the same weight, however rare it is"
    )


class ForestOptions(_Trees):
    """The paper's random forest, compiled."""

    max_features: Literal["sqrt", "log2"] | Count | Share | None = option(
        "sqrt", "the features tried at a split: sqrt, log2, a number, a share, or null for all"
    )
    criterion: Literal["gini", "entropy"] = option("gini", "what a split reduces: gini, entropy")

    def build(self, seed: int, n_jobs: int | None = None) -> EnsembleLike:
        return Forest(**self.read(*self.defaults()), n_jobs=n_jobs, random_state=seed)


class ExtraTreesOptions(ForestOptions):
    """scikit-learn's extra trees."""

    other_defaults = {"bootstrap": False}

    def build(self, seed: int, n_jobs: int | None = None) -> EnsembleLike:
        return ExtraTreesClassifier(**self.read(*self.defaults()), n_jobs=n_jobs, random_state=seed)


class BaggingOptions(_Trees):
    """scikit-learn's bagging of decision trees."""

    max_samples: Share = option(1.0, "the share of rows that a member sees")
    max_features: Share = option(1.0, "the share of features that a member sees")

    def build(self, seed: int, n_jobs: int | None = None) -> EnsembleLike:
        tree = DecisionTreeClassifier(**self.read("min_samples_leaf", "max_depth", "class_weight"))
        options = self.read("n_estimators", "max_samples", "max_features", "bootstrap")
        return BaggingClassifier(tree, **options, n_jobs=n_jobs, random_state=seed)


class PoolOptions(TableEnsemble):
    """The calibrated pool of forests, kernel machines and linear models."""

    n_estimators: Members = option(TREES, "the trees in each of its five forests")
    denoise: bool = option(False, "whether to take what the pool cannot explain for wrong labels")

    def build(self, seed: int, n_jobs: int | None = None) -> EnsembleLike:
        return CalibratedSetClassifier(
            self.n_estimators, denoise=self.denoise, n_jobs=n_jobs, random_state=seed
        )


class OwnEnsembleOptions(TableEnsemble):
    """Your own. Any other ensemble.KEY is an argument of your class or function."""

    model_config = ConfigDict(extra="allow")

    members: Annotated[Members, Field(ge=2)] = option(
        MEMBERS, "how many copies of a single classifier are bagged"
    )

    @property
    def title(self) -> str:
        return names_of(self.name)[0]

    def build(self, seed: int, n_jobs: int | None = None) -> EnsembleLike:
        example = _fresh(self._make, seed, MEMBERS)
        n_bagged = self.members if isinstance(example, Bagged) else MEMBERS
        return OwnEnsemble(self._make, seed, n_bagged)

    @cached_property
    def _make(self) -> OwnMethod:
        arguments = self.read(*self.model_extra or ())
        return load("ensemble", {**arguments, TARGET: self.name}, is_factory=True)


@dataclass(frozen=True)
class OwnEnsemble(Ensemble):
    """An ensemble that the user's code makes anew for each fit."""

    make: OwnMethod
    seed: int
    n_bagged: int

    @property
    def abilities(self) -> Abilities:
        return _fresh(self.make, self.seed, self.n_bagged).abilities

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        with self.make.blamed():
            ensemble = _fresh(self.make, self.seed, self.n_bagged)
            return _Blamed(ensemble.grow(X.copy(), y, classes, dependence), self.make)


def _fresh(make: OwnMethod, seed: int, n_bagged: int) -> Ensemble:
    with make.blamed():
        given = make()
        check_fittable(given)
        return as_ensemble(given, seed, n_bagged)


@dataclass(frozen=True, eq=False)
class _Blamed(Wrapped):
    method: OwnMethod

    def call(self, method: Callable[..., NDArray[Any]], X: Features, *more: Any) -> NDArray[Any]:
        with self.method.blamed():
            return method(X.copy(), *more)


class NetworkOptions(EnsembleOptions):
    """One network, with dropout left on."""

    draws: ClassVar[bool] = True  # whether the members are draws from one network

    members: Annotated[Members, Field(ge=2)] = option(100, "the number of draws, or of networks")
    width: Count = option(24, "the channels of the first convolution")
    epochs: Count = option(15, "the passes over the training images")
    learning_rate: Share = option(0.005, "the peak of the one-cycle schedule")
    dropout: Annotated[float, Field(ge=0, lt=1)] = option(0.3, "the dropout in the dense layers")
    kl_weight: Annotated[float, Field(ge=0)] = option(
        0.0, "the weight of the prior; above 0 the weights are variational"
    )
    mirror: bool = option(True, "whether to train on mirror images too, unless they are digits")

    def build(self, dataset: str, seed: int, cache: Cache, likelihood: float = 0) -> Ensemble:
        """Return the unfitted ensemble; with a `likelihood`, the relative-likelihood one."""
        from credal_exp.ensembles.neural import ensembles
        from credal_exp.ensembles.neural.networks import Schedule

        recipe = ensembles.sampled_ensemble if self.draws else ensembles.independent_ensemble
        if likelihood:
            recipe = partial(ensembles.likelihood_ensemble, alpha=likelihood)
        mirror = self.mirror and IMAGE_SETS[dataset].symmetric
        schedule = Schedule(self.epochs, self.learning_rate, mirror, self.kl_weight)
        recipe = partial(recipe, n_members=self.members, seed=seed)
        return ensembles.Networks(recipe, self.width, self.dropout, schedule, cache)


class VariationalOptions(NetworkOptions):
    """A variational Bayesian network."""

    other_defaults = {"width": 16, "dropout": 0.0, "kl_weight": 0.03}


class IndependentOptions(NetworkOptions):
    """Independently trained networks."""

    draws = False
    other_defaults = {
        "members": 10,
        "width": 8,
        "epochs": 2,
        "learning_rate": 0.01,
        "dropout": 0.0,
        "mirror": False,
    }


ENSEMBLES: dict[str, type[EnsembleOptions]] = {
    "forest": ForestOptions,
    "calibrated": PoolOptions,
    "extra_trees": ExtraTreesOptions,
    "bagging": BaggingOptions,
    "mc_dropout": NetworkOptions,
    "bnn": VariationalOptions,
    "deep": IndependentOptions,
}
