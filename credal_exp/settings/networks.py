"""The ensembles for images, each with its options. Their methods need PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from credal_exp.cache import Cache
from credal_exp.data.images import IMAGE_SETS, N_CLASSES, Images
from credal_exp.options import Count, option
from credal_exp.settings.ensembles import EnsembleOptions, Members, Share

if TYPE_CHECKING:
    from credal_exp.ensembles.neural.ensembles import NeuralEnsemble, Trainer


class NetworkOptions(EnsembleOptions):
    """One network, with dropout left on."""

    members: Annotated[Members, Field(ge=2)] = option(100, "the number of draws, or of networks")
    width: Count = option(24, "the channels of the first convolution")
    epochs: Count = option(15, "the passes over the training images")
    learning_rate: Share = option(0.005, "the peak of the one-cycle schedule")
    dropout: Annotated[float, Field(ge=0, lt=1)] = option(0.3, "the dropout in the dense layers")
    kl_weight: Annotated[float, Field(ge=0)] = option(
        0.0, "the weight of the prior; above 0 the weights are variational"
    )
    mirror: bool = option(True, "whether to train on mirror images too, unless they are digits")

    def trainer(self, train: Images, cache: Cache) -> "Trainer":
        """Return what trains this ensemble's networks."""
        from credal_exp.ensembles.neural.ensembles import Trainer
        from credal_exp.ensembles.neural.training import Schedule

        mirror = self.mirror and IMAGE_SETS[train.name].symmetric
        schedule = Schedule(self.epochs, self.learning_rate, mirror, self.kl_weight)
        return Trainer(train.pixels, train.y, N_CLASSES, self.width, self.dropout, schedule, cache)

    def recipe(self, trainer: "Trainer", seed: int) -> "Callable[[], NeuralEnsemble]":
        """Return the function that trains the ensemble."""
        from credal_exp.ensembles.neural.ensembles import sampled_ensemble

        return partial(sampled_ensemble, trainer, self.members, seed)


class VariationalOptions(NetworkOptions):
    """A variational Bayesian network."""

    other_defaults = {"width": 16, "dropout": 0.0, "kl_weight": 0.03}


class IndependentOptions(NetworkOptions):
    """Independently trained networks."""

    other_defaults = {
        "members": 10,
        "width": 8,
        "epochs": 2,
        "learning_rate": 0.01,
        "dropout": 0.0,
        "mirror": False,
    }

    def recipe(self, trainer: "Trainer", seed: int) -> "Callable[[], NeuralEnsemble]":
        from credal_exp.ensembles.neural.ensembles import independent_ensemble

        return partial(independent_ensemble, trainer, self.members, seed)
