"""Members from any PyTorch classifier with dropout or other random layers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, fx, nn
from torch.nn.modules.dropout import _DropoutNd
from torch.nn.utils import parametrize
from tqdm import tqdm

from credal_exp.ensembles.neural.networks import seeded

# Attention and recurrent layers drop out by their own mode. In eval mode, a transformer's layer
# takes a fused path that never calls its dropout layers.
DROPPING = (_DropoutNd, nn.MultiheadAttention, nn.RNNBase, nn.TransformerEncoderLayer)


def draw_members(
    module: nn.Module,
    inputs: ArrayLike | Tensor,
    n_members: int = 100,
    *,
    logits: bool = True,
    batch_size: int = 256,
    seed: int = 0,
) -> NDArray[np.float64]:
    """Return the members of a PyTorch network: several passes with its dropout switched on.

    Batch normalisation uses its stored statistics, and the module's mode and buffers are left
    as they were. Whatever does not depend on a random layer is computed only once.

    Parameters
    ----------
    module : torch.nn.Module
        A network with dropout or another random layer, which gives K numbers for each row.
    inputs : array or tensor of shape (n, ...)
        The rows, as the module takes them.
    n_members : int, default 100
        The number M of passes.
    logits : bool, default True
        Whether the module gives logits. Pass False if it gives probabilities.
    batch_size : int, default 256
        The number of rows that go through the module at a time.
    seed : int, default 0
        Seeds the random layers.

    Returns
    -------
    array of shape (n, M, K)
        For each row, the distribution of each pass.

    References
    ----------
    V.-L. Nguyen's lecture slides, Uncertainty reasoning and machine learning: Monte Carlo
    dropout.

    Examples
    --------
    >>> network = nn.Sequential(nn.Linear(4, 16), nn.Dropout(0.3), nn.Linear(16, 3))
    >>> draw_members(network, torch.ones(8, 4), n_members=20).shape
    (8, 20, 3)
    """
    weight = next(module.parameters(), torch.empty(0))
    rows = torch.as_tensor(inputs)
    rows = rows.to(weight.dtype) if rows.is_floating_point() else rows
    blocks = []
    with _dropout_only(module), seeded(seed), torch.no_grad():
        sampler = _sampler(module, rows[:2].to(weight.device))
        for batch in tqdm(rows.split(batch_size), "drawing", leave=False, disable=None, delay=2):
            draw = sampler(batch.to(weight.device))
            outputs = []
            for member in range(n_members):
                # A member is one network: it gets the same weights in every batch.
                _generator(weight.device).manual_seed(seed * n_members + member)
                outputs.append(draw())
            blocks.append(torch.stack(outputs, dim=1).cpu().double())
    members = torch.cat(blocks)
    if n_members > 1 and (members == members[:, :1]).all():
        raise ValueError("all members are equal: the module has no nn.Dropout or random layer")
    return (members.softmax(dim=2) if logits else members).numpy()


@contextmanager
def _dropout_only(module: nn.Module) -> Iterator[None]:
    modes = {layer: layer.training for layer in module.modules()}
    try:
        for layer in modes:
            layer.training = isinstance(layer, DROPPING)
        yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def _generator(device: torch.device) -> Any:
    """Return what holds the random state of a device."""
    if device.type == "cuda":
        return torch.cuda.default_generators[device.index]
    return torch.default_generator if device.type == "cpu" else torch


def _random_state() -> Tensor:
    gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    return torch.cat([torch.get_rng_state(), *gpus])


class _LayerTracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return (
            parametrize.is_parametrized(m)
            or not list(m.children())
            or super().is_leaf_module(m, module_qualified_name)
        )


class _RandomnessFinder(fx.Interpreter):
    """Runs a graph, and notes the nodes that draw random numbers or come after one that does."""

    random: set[fx.Node]

    def run_node(self, n: fx.Node) -> Any:
        before = _random_state()
        value = super().run_node(n)
        if self.random or not torch.equal(before, _random_state()):
            self.random.add(n)
        return value


def _sampler(module: nn.Module, example: Tensor) -> Callable[[Tensor], Callable[[], Tensor]]:
    """Return a function that runs the shared layers on a batch, and returns one for the rest."""

    def whole_passes(batch: Tensor) -> Callable[[], Tensor]:
        return lambda: module(batch.clone())

    try:
        before = _random_state()
        graph = _LayerTracer().trace(module)
        noise_was_traced_as_constant = not torch.equal(before, _random_state())
        finder = _RandomnessFinder(module, graph=graph)
        finder.random = set()
        finder.run(example.clone())
    except Exception:  # tracing runs the user's code on proxies, and can fail in any way
        return whole_passes
    if noise_was_traced_as_constant or not finder.random:
        return whole_passes
    runner = fx.Interpreter(module, garbage_collect_values=False, graph=graph)
    handed_over = {source for node in finder.random for source in node.all_input_nodes}

    def shared_start(batch: Tensor) -> Callable[[], Tensor]:
        runner.run(batch.clone(), initial_env=dict.fromkeys(finder.random))
        shared = {node: value for node, value in runner.env.items() if node not in finder.random}
        # A later layer may work in place, so each draw gets its own copy of what it reads.
        copied = [node for node in handed_over if isinstance(shared.get(node), Tensor)]
        return lambda: runner.run(initial_env=shared | {n: shared[n].clone() for n in copied})

    return shared_start
