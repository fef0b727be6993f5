"""The convolutional network behind every neural ensemble, and its variational form."""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

INITIAL_SPREAD = 0.003
PRIOR_SPREAD = 0.1


def convolutional_network(
    image_shape: tuple[int, ...], n_classes: int, width: int, dropout: float
) -> nn.Sequential:
    """Return a classifier of (channels, height, width) images that outputs logits.

    Dropout comes after all convolutions, so that dropout members share them.
    """

    def convolution(n_in: int, n_out: int, *, pool: bool) -> list[nn.Module]:
        # Pooling first makes the normalisation and the ReLU four times cheaper.
        pooling = [nn.MaxPool2d(2)] if pool else []
        layer = nn.Conv2d(n_in, n_out, 3, padding=1, bias=False)
        return [layer, *pooling, nn.BatchNorm2d(n_out), nn.ReLU(inplace=True)]

    channels, rows, columns = image_shape
    return nn.Sequential(
        *convolution(channels, width, pool=True),
        *convolution(width, 2 * width, pool=False),
        *convolution(2 * width, 2 * width, pool=True),
        *convolution(2 * width, 4 * width, pool=False),
        *convolution(4 * width, 4 * width, pool=True),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(4 * width * (rows // 8) * (columns // 8), 4 * width),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.Linear(4 * width, n_classes),
    )


class GaussianWeights(nn.Module):
    """A mean-field normal posterior around a layer's weights.

    Each forward pass draws one set of weights for the whole batch.
    """

    def __init__(self, mean: Tensor) -> None:
        super().__init__()
        self.log_spread = nn.Parameter(torch.full_like(mean, math.log(INITIAL_SPREAD)))

    def forward(self, mean: Tensor) -> Tensor:
        return mean + self.log_spread.exp() * torch.randn_like(mean)

    def divergence(self, mean: Tensor) -> Tensor:
        """Return the KL divergence from this posterior to the centred normal prior."""
        posterior = torch.distributions.Normal(mean, self.log_spread.exp(), validate_args=False)
        prior = torch.distributions.Normal(0.0, PRIOR_SPREAD)
        return torch.distributions.kl_divergence(posterior, prior).sum()


def make_variational(network: nn.Module) -> None:
    """Give the weights of every convolution and dense layer a posterior."""
    for layer in list(network.modules()):
        if isinstance(layer, nn.Conv2d | nn.Linear):
            parametrize.register_parametrization(layer, "weight", GaussianWeights(layer.weight))


def prior_divergence(network: nn.Module) -> Tensor | float:
    """Return the KL term of the evidence lower bound: 0 for an ordinary network."""
    return sum(
        posterior.divergence(weights.original)
        for weights in network.modules()
        if isinstance(weights, parametrize.ParametrizationList)
        for posterior in weights
    )
