"""The four neural ensembles: dropout, variational, independent, and relative likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils import parametrize

from credal_exp.cache import Arrays, Cache, Keys, source_digest
from credal_exp.credal.arrays import Features, Ints
from credal_exp.ensembles.interface import Ensemble, FittedEnsemble
from credal_exp.ensembles.neural.drawing import draw_members
from credal_exp.ensembles.neural.networks import (
    Schedule,
    best_device,
    convolutional_network,
    make_variational,
    seeded,
    train,
)
from credal_exp.splitting import INDEPENDENT, Dependence

Pixels = NDArray[np.uint8]
Members = NDArray[np.float64]

INITIAL_BIAS = 100.0
LIKELIHOOD_ROWS = 2048


@dataclass(frozen=True)
class Trainer:
    """Trains networks of one design on (n, channels, height, width) images, through a cache."""

    images: Pixels
    labels: NDArray[np.intp]
    n_classes: int
    width: int
    dropout: float
    schedule: Schedule
    cache: Cache

    def network(
        self, seed: int, favourite: int | None = None, target: float = math.inf
    ) -> nn.Module:
        """Return a trained network.

        It starts biased towards the class `favourite`, if there is one, and stops training
        once its mean log-likelihood reaches `target`.
        """
        with seeded(seed):
            network = self._untrained(favourite)

            def trained_weights() -> Arrays:
                def good_enough() -> bool:
                    return target < math.inf and self.log_likelihood(network) >= target

                images, labels = _scaled(self.images), torch.tensor(self.labels).to(best_device())
                train(network, images, labels, self.schedule, f"network {seed}", good_enough)
                return {name: value.cpu().numpy() for name, value in network.state_dict().items()}

            code = source_digest(Path(__file__).parent.glob("*.py")), str(torch.__version__)
            key = Keys().of(replace(self, cache=Cache()), seed, favourite, target, code)
            weights = self.cache.fetch(key, trained_weights)
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return network

    def log_likelihood(self, network: nn.Module) -> float:
        """Return the mean log-likelihood of evenly spaced training rows."""
        step = math.ceil(len(self.images) / LIKELIHOOD_ROWS)
        labels = torch.tensor(self.labels[::step])
        return -float(nn.functional.cross_entropy(_outputs(network, self.images[::step]), labels))

    def _untrained(self, favourite: int | None) -> nn.Module:
        network: Any = convolutional_network(
            self.images.shape[1:], self.n_classes, self.width, self.dropout
        )
        if favourite is not None:
            network[-1].bias.data[favourite] = INITIAL_BIAS
        if self.schedule.kl_weight:
            make_variational(network)
        return network.to(best_device(), memory_format=torch.channels_last)


@dataclass(frozen=True)
class Networks(Ensemble):
    """An ensemble for images. Its `recipe` makes it with a trainer of this design."""

    recipe: Callable[[Trainer], NeuralEnsemble]
    width: int
    dropout: float
    schedule: Schedule
    cache: Cache

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        design = self.width, self.dropout, self.schedule
        return self.recipe(Trainer(X, y, len(classes), *design, self.cache))


@dataclass(frozen=True, eq=False)
class NeuralEnsemble(FittedEnsemble):
    """`distributions(images)` are the members of the `networks`. A relative-likelihood ensemble
    has `found`, for each member, the likelihood that it `wanted` and the one that it `reached`."""

    distributions: Callable[[Pixels], Members]
    networks: list[nn.Module]
    size: tuple[int, int]
    found: Arrays = field(default_factory=dict)

    values_per_call = 1 << 40  # a row's random draws depend on its place in the call

    @property
    def shape(self) -> tuple[int, int]:
        return self.size

    @property
    def embedding(self) -> Callable[[Pixels], NDArray[np.float32]]:
        return self.hidden

    def members(self, X: Pixels) -> Members:
        return self.distributions(X)

    def findings(self) -> Arrays:
        return self.found

    def hidden(self, images: Pixels) -> NDArray[np.float32]:
        """Return the networks' last hidden layers, side by side.

        Variational weights are drawn once, and are the same at each call.
        """
        with seeded(0), parametrize.cached():
            layers = [_outputs(network[:-1], images) for network in self.networks]
        return torch.cat(layers, dim=1).numpy()


def sampled_ensemble(trainer: Trainer, n_members: int, seed: int) -> NeuralEnsemble:
    """Return draws from one network: of its dropout masks, or of its variational weights."""
    network = trainer.network(seed)

    def drawn(images: Pixels) -> Members:
        return draw_members(network, _scaled(images), n_members, seed=seed)

    return NeuralEnsemble(drawn, [network], (n_members, trainer.n_classes))


def independent_ensemble(trainer: Trainer, n_members: int, seed: int) -> NeuralEnsemble:
    """Return networks trained from different seeds."""
    networks = [trainer.network(seed + i) for i in range(n_members)]
    return NeuralEnsemble(_members_of(networks), networks, (n_members, trainer.n_classes))


def likelihood_ensemble(
    trainer: Trainer, n_members: int, seed: int, alpha: float
) -> NeuralEnsemble:
    """Return the relative-likelihood ensemble of Löhr et al. (arXiv:2505.22332).

    The members' per-row likelihoods, relative to the best model's, rise evenly from `alpha`
    to 1. The last member is the best model itself.
    """
    best = trainer.network(seed)
    best_fit = trainer.log_likelihood(best)
    wanted = np.linspace(alpha, 1, n_members)
    # The biased start costs time, so these members may train for twice as long.
    longer = replace(trainer.schedule, epochs=2 * trainer.schedule.epochs)
    networks = [
        replace(trainer, schedule=longer).network(
            seed + 1 + i, favourite=i % trainer.n_classes, target=best_fit + math.log(ratio)
        )
        for i, ratio in enumerate(wanted[:-1])
    ] + [best]
    reached = np.exp([trainer.log_likelihood(network) - best_fit for network in networks])
    found = {"wanted": wanted, "reached": reached}
    return NeuralEnsemble(_members_of(networks), networks, (n_members, trainer.n_classes), found)


def _members_of(networks: list[nn.Module]) -> Callable[[Pixels], Members]:
    def members(images: Pixels) -> Members:
        logits = torch.stack([_outputs(network, images) for network in networks], dim=1)
        return logits.double().softmax(dim=2).numpy()

    return members


def _outputs(network: nn.Module, images: Pixels) -> Tensor:
    network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in _scaled(images).split(256)]).cpu()


def _scaled(images: Pixels) -> Tensor:
    return torch.tensor(images).to(best_device()).float().div_(255)
