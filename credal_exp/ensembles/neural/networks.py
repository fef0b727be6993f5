"""The convolutional network behind every neural ensemble, and how one is trained."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize
from tqdm import tqdm

INITIAL_SPREAD = 0.003
PRIOR_SPREAD = 0.1
BATCH_SIZE = 128
WEIGHT_DECAY = 0.05
STEPS_BETWEEN_CHECKS = 40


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


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train. `kl_weight` tempers a variational network's prior."""

    epochs: int
    learning_rate: float
    mirror: bool = False
    kl_weight: float = 0.0


def best_device() -> torch.device:
    """Return the GPU if there is one, else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch inside the block, and give the caller's random state back after it."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def train(
    network: nn.Module,
    images: Tensor,
    labels: Tensor,
    schedule: Schedule,
    title: str,
    good_enough: Callable[[], bool] = lambda: False,
) -> None:
    """Train with AdamW on a one-cycle schedule, to its end or until `good_enough()`."""
    batches_per_epoch = math.ceil(len(images) / BATCH_SIZE)
    steps = schedule.epochs * batches_per_epoch
    # A variational network's prior takes the place of weight decay.
    decay = 0.0 if schedule.kl_weight else WEIGHT_DECAY
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    cycle = torch.optim.lr_scheduler.OneCycleLR(optimiser, schedule.learning_rate, steps)
    batches = (
        rows
        for _ in range(schedule.epochs)
        for rows in torch.randperm(len(images)).tensor_split(batches_per_epoch)
    )
    for step, rows in enumerate(tqdm(batches, title, steps, leave=False, disable=None), start=1):
        network.train()
        logits = network(_augmented(images[rows], schedule.mirror))
        loss = functional.cross_entropy(logits, labels[rows])
        loss = loss + schedule.kl_weight * prior_divergence(network) / len(images)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        cycle.step()
        if step % STEPS_BETWEEN_CHECKS == 0 and good_enough():
            break
    network.eval()


def _augmented(images: Tensor, mirror: bool) -> Tensor:
    """Shift a batch by up to one pixel each way, and mirror about half of it if asked."""
    height, width = images.shape[2:]
    top, left = torch.randint(3, (2,)).tolist()
    images = functional.pad(images, (1, 1, 1, 1))[..., top : top + height, left : left + width]
    if mirror:
        chosen = torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5
        images = torch.where(chosen, images.flip(3), images)
    return images.contiguous(memory_format=torch.channels_last)
