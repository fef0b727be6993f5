"""Training one network on images."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from credal_exp.ensembles.neural.networks import prior_divergence

BATCH_SIZE = 128
WEIGHT_DECAY = 0.05
STEPS_BETWEEN_CHECKS = 40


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
