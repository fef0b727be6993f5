"""What tests of several modules share."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg

from credal_exp.datasets.sources import load_datasets
from credal_exp.locations import user_cache
from credal_exp.options.reading import ReadOptions
from credal_exp.report.build import REPORTS
from credal_exp.report.glossary import Glossary
from credal_exp.report.parts import Picture
from credal_exp.report.rendering.style import STYLE
from credal_exp.run.stored import Run

ROOT = Path(__file__).parents[1]
DATA_DIR = Path(os.environ.get("DATA_DIR") or user_cache("data")).expanduser().absolute()
QUICK = ("ensemble.n_estimators=12", "n_jobs=1")
SLOW = ("task=sampling", "dataset=wine", "task.repeats=6", "task.scores=sm", "n_jobs=2")


OWN_DISTANCE = """
import cvxpy as cp

def squared(p, z):
    return cp.sum_squares(p - z)
"""


MINE = """
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from my_helper import g65


def bayes(members):
    p, sizes = members.mean(axis=1).round(12), np.arange(1, members.shape[2] + 1)
    order = np.argsort(-p, axis=1, kind="stable")
    worth = (np.take_along_axis(p, order, axis=1).cumsum(axis=1) * g65(sizes)).round(12)
    members[:] = 0  # no other method may notice
    return order.argsort(axis=1) <= worth.argmax(axis=1)[:, None]


def near(members, alpha):
    p = members.mean(axis=1)
    return p >= alpha * p.max(axis=1, keepdims=True)


def cl(members):
    return members.mean(axis=1).max(axis=1)


def forest(trees=12):
    return RandomForestClassifier(trees, min_samples_leaf=5)


def pairs(k):
    return 1 if k <= 2 else 0


class Plain:
    "It knows nothing of scikit-learn, and is fitted only once."

    def fit(self, X, y):
        assert not hasattr(self, "model")
        self.model = GaussianNB().fit(X, y)

    def predict_members(self, X):
        p = self.model.predict_proba(X)
        return np.stack([p, (p + 0.1) / (p + 0.1).sum(axis=1, keepdims=True)], axis=1)

    def predict_set(self, X):
        return self.model.predict_proba(X) > 0.05


THE_ONE = Plain()


def the_one():
    return THE_ONE
"""


def outside_data(name):
    """Return a file or folder of `DATA_DIR`, which is not ours to ship. Skip if it is not there."""
    if not (DATA_DIR / name).exists():
        pytest.skip(f"needs {name} in DATA_DIR")
    return DATA_DIR / name


def load(path, **reading):
    return load_datasets([str(path)], "auto", Path(), ReadOptions(**reading))[0]


def csv_bytes(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def start(*arguments, **options):
    call = [sys.executable, "-m", "credal_exp", "cache_dir=cache", *arguments]
    return subprocess.Popen(
        call, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def entries():
    return list(Path("cache").glob("units/*.npz"))


def is_alive(group):
    listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
    return any(
        int(pgid) == group and stat[0] != "Z" for pgid, stat in map(str.split, listing.splitlines())
    )


def interrupted(*arguments, when):
    """Press Ctrl-C as a terminal does, and expect one message."""
    usual = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start(*arguments, "out=out", **usual) as process:
        when()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
        (message,) = process.stderr.read().strip().splitlines()
        wait_until(lambda: not is_alive(process.pid), 20)
    assert message.startswith("Stopped.")


def drawn_texts(figure):
    """Return each line of text that the figure draws, with its size in points and its box."""
    lines = []

    class Recorder(RendererAgg):
        def draw_text(self, gc, x, y, s, prop, angle, ismath=False, mtext=None):
            box = mtext.get_window_extent(self) if mtext else None
            lines.append((s, prop.get_size_in_points(), box))

    FigureCanvasAgg(figure)
    figure.draw(Recorder(*figure.bbox.size.astype(int), figure.dpi))
    return lines


def check_figures(folder):
    """Hold a run's figures to a page's width and to legible text. Return that text."""
    run, texts = Run.open(Path(folder)), set()
    with matplotlib.rc_context(STYLE):
        for part in REPORTS[run.task](run, Glossary()):
            if isinstance(part, Picture):
                assert part.figure.get_figwidth() <= 7 and part.figure.get_figheight() <= 9.5
                paper = part.figure.bbox.padded(2)
                for text, points, box in drawn_texts(part.figure):
                    assert points >= 7, (part.name, text)
                    assert box is None or paper.count_contains(box.corners()) == 4, (
                        part.name,
                        text,
                    )
                    texts.add(text.strip())
    return texts
