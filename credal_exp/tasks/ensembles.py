"""The ensembles that `ensemble=` names."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier
from sklearn.tree import DecisionTreeClassifier

from credal_exp.cache import Cache
from credal_exp.data.images import IMAGE_SETS, N_CLASSES, Images
from credal_exp.data.limits import LIMITS
from credal_exp.ensembles.forest import Forest
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.tasks.options import Count, Options

if TYPE_CHECKING:
    from credal_exp.ensembles.neural.ensembles import NeuralEnsemble, Trainer

Members = Annotated[Count, Field(le=LIMITS["members"])]
Share = Annotated[float, Field(gt=0, le=1)]


class TreeOptions(Options):
    """An ensemble for tables."""

    name: str
    n_estimators: Members
    min_samples_leaf: Count
    max_depth: Count | None
    bootstrap: bool

    @abstractmethod
    def build(self, seed: int, n_jobs: int | None) -> Ensemble:
        """Return the unfitted ensemble."""


class ForestOptions(TreeOptions):
    """Random forests and extra trees."""

    max_features: Literal["sqrt", "log2"] | Count | Share | None
    criterion: Literal["gini", "entropy"]

    def build(self, seed: int, n_jobs: int | None) -> Ensemble:
        kind = Forest if self.name == "forest" else ExtraTreesClassifier
        return kind(**self.model_dump(exclude={"name"}), n_jobs=n_jobs, random_state=seed)


class BaggingOptions(TreeOptions):
    """Bagged decision trees."""

    max_samples: Share
    max_features: Share

    def build(self, seed: int, n_jobs: int | None) -> Ensemble:
        of_tree = {"min_samples_leaf", "max_depth"}
        tree = DecisionTreeClassifier(**self.model_dump(include=of_tree))
        options = self.model_dump(exclude=of_tree | {"name"})
        return BaggingClassifier(tree, **options, n_jobs=n_jobs, random_state=seed)


class NetworkOptions(Options):
    """An ensemble for images. Its methods need PyTorch."""

    name: str
    members: Annotated[Members, Field(ge=2)]
    width: Count
    epochs: Count
    learning_rate: Share
    dropout: Annotated[float, Field(ge=0, lt=1)]
    kl_weight: Annotated[float, Field(ge=0)]
    mirror: bool

    def trainer(self, train: Images, cache: Cache) -> "Trainer":
        """Return what trains this ensemble's networks."""
        from credal_exp.ensembles.neural.ensembles import Trainer
        from credal_exp.ensembles.neural.training import Schedule

        mirror = self.mirror and IMAGE_SETS[train.name].symmetric
        schedule = Schedule(self.epochs, self.learning_rate, mirror, self.kl_weight)
        return Trainer(train.pixels, train.y, N_CLASSES, self.width, self.dropout, schedule, cache)

    def fit(self, trainer: "Trainer", seed: int) -> "NeuralEnsemble":
        """Return the trained ensemble."""
        from credal_exp.ensembles.neural.ensembles import independent_ensemble, sampled_ensemble

        build = independent_ensemble if self.name == "deep" else sampled_ensemble
        return build(trainer, self.members, seed)


ENSEMBLES: dict[str, Any] = {
    "forest": ForestOptions,
    "extra_trees": ForestOptions,
    "bagging": BaggingOptions,
    "mc_dropout": NetworkOptions,
    "bnn": NetworkOptions,
    "deep": NetworkOptions,
}
