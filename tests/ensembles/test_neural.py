import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

from scripts.mnist_sample import write_idx

pytestmark = pytest.mark.extras
SMALL = ("ensemble.width=4", "ensemble.epochs=6", "ensemble.learning_rate=0.02")


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def save(name, pixels, y):
    folder = Path("data", name)
    folder.mkdir(parents=True)
    for prefix, rows in (("train", slice(1400)), ("t10k", slice(1400, None))):
        write_idx(folder / f"{prefix}-images-idx3-ubyte", pixels[rows])
        write_idx(folder / f"{prefix}-labels-idx1-ubyte", y[rows])


@pytest.fixture
def digits(run):
    """scikit-learn's digits stand in for MNIST and CIFAR-10, and noise for Fashion-MNIST."""
    data = load_digits()
    save("mnist", 15 * zoom(data.images, (1, 3.5, 3.5), order=1), data.target)
    save("cifar10", 15 * zoom(data.images[:, None], (1, 3, 4, 4), order=1), data.target)
    save("fashion_mnist", np.random.default_rng(0).integers(120, size=(1797, 28, 28)), data.target)


@pytest.mark.parametrize(
    ("ensemble", "dataset"), [("bnn", "mnist"), ("mc_dropout", "cifar10"), ("deep", "mnist")]
)
def test_each_ensemble_learns_and_is_cached(run, digits, ensemble, dataset):
    call = (
        "task=deep",
        f"dataset={dataset}",
        f"ensemble={ensemble}",
        "ensemble.members=3",
        "ensemble.mirror=false",
        *SMALL,
    )
    run(*call)
    summary = pd.read_csv("out/summary.csv")
    assert summary.distance.tolist() == ["sqe", "l1", "kl"]
    assert (summary[["accuracy", "u65", "credal_u65"]] > 0.6).all(axis=None)
    assert_allclose(summary.filter(like="u80_wrong").sum(axis=1), 1, atol=1e-5)
    stored = {path: path.stat().st_mtime_ns for path in Path("cache/networks").iterdir()}
    run(*call, "out=again")
    assert stored == {path: path.stat().st_mtime_ns for path in Path("cache/networks").iterdir()}
    assert Path("again/summary.csv").read_bytes() == Path("out/summary.csv").read_bytes()


def test_both_interval_ensembles_are_scored_and_shortfalls_reported(run, digits):
    printed = run(
        "task=ood",
        "dataset=mnist",
        "task.unfamiliar=fashion_mnist",
        "ensemble=deep",
        "ensemble.members=3",
        *SMALL,
    )
    summary, members = pd.read_csv("out/summary.csv"), pd.read_csv("out/likelihood.csv")
    assert summary.ensemble.tolist() == ["deep"] * 6 + ["relative_likelihood"] * 6
    assert summary.score[:2].tolist() == ["unfamiliar", "entropy_gap"]
    assert summary.auroc[0] > 0.95
    assert summary.auroc[1] > 0.7
    assert_allclose(members.wanted, [0.9, 0.95, 1])
    assert (members.fell_short == (members.reached < members.wanted)).all()
    assert "Members that never reached theirs" in printed


@pytest.mark.parametrize("traceable", [True, False])
def test_drawing_leaves_a_users_module_as_it_was(torch, traceable):
    from credal_exp import draw_members

    nn, calls = torch.nn, []

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.start = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8))
            self.dropout, self.end = nn.Dropout(0.5, inplace=True), nn.Linear(8, 3)

        def forward(self, x):
            hidden = self.start(x if traceable or x.sum() > 0 else -x).tanh()
            return self.end(self.dropout(hidden) + x.sum(1, keepdim=True))

    module, X = Residual(), np.random.default_rng(0).random((6, 4))
    module.end.eval()
    before, state = copy.deepcopy(module), torch.get_rng_state()
    module.start[0].register_forward_hook(lambda *_: calls.append(1))
    members = draw_members(module, X, 20)

    assert [m.training for m in module.modules()] == [m.training for m in before.modules()]
    assert all(
        map(torch.equal, module.state_dict().values(), before.state_dict().values(), strict=True)
    )
    assert torch.equal(state, torch.get_rng_state())
    assert len(calls) == (2 if traceable else 20)
    before.eval().dropout.train()
    for m in range(20):
        torch.manual_seed(m)
        assert_allclose(
            members[:, m], before(torch.tensor(X).float()).softmax(1).detach(), atol=1e-6
        )


def test_a_variational_member_is_one_network_for_all_rows(torch):
    from credal_exp import draw_members
    from credal_exp.ensembles.neural.networks import make_variational

    module = torch.nn.Sequential(torch.nn.Linear(4, 3))
    with pytest.raises(ValueError, match="all members are equal"):
        draw_members(module, np.ones((4, 4)))
    make_variational(module)
    members = draw_members(module, np.ones((4, 4)), 5, batch_size=2)
    assert_allclose(members[0], members[3])
    assert members[0].std(axis=0).min() > 0


@pytest.mark.parametrize("kind", ["layer", "encoder", "lstm"])
def test_dropout_inside_transformers_and_recurrent_layers_is_drawn(torch, kind):
    from credal_exp import draw_members

    nn = torch.nn
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.4, batch_first=True)
    bodies = {
        "layer": layer,
        "encoder": nn.TransformerEncoder(layer, 2),
        "lstm": nn.LSTM(8, 8, 2, dropout=0.4, batch_first=True),
    }

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.end = bodies[kind], nn.Sequential(nn.Dropout(0.01), nn.Linear(8, 3))

        def forward(self, x):
            return self.end((self.body(x)[0] if kind == "lstm" else self.body(x)).mean(1))

    module, X = Classifier().eval(), torch.rand(6, 5, 8)
    members = draw_members(module, X, 5)
    for m in range(5):
        torch.manual_seed(m)
        assert_allclose(members[:, m], module.train()(X).softmax(1).detach(), atol=1e-5)
