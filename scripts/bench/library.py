"""The public functions and estimators, on generated data that nothing was tuned on."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import torch
from mapie.classification import SplitConformalClassifier
from probly.quantification.measure.credal_set import lower_entropy, upper_entropy
from probly.representation.credal_set.torch import TorchProbabilityIntervalsCredalSet
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import credal_exp as ce
from scripts.bench import alternatives
from scripts.bench.measure import Cost, Line, cost, cpu_seconds, per_row, side_by_side

OURS_TOO = 1 / 1.2  # where we call the alternative ourselves


def table(n: int, P: int, K: int):
    informative = min(P, max(8, P // 50))
    options = {"n_redundant": 0, "n_clusters_per_class": 1, "class_sep": 1.5, "random_state": 0}
    return make_classification(n, P, n_informative=informative, n_classes=K, **options)


def forest_members(n: int, M: int, K: int):
    X, y = table(n + 2000, 20, K)
    return ce.Forest(M, random_state=0).fit(X[n:], y[n:]).predict_members(X[:n])


def probly_bounds(lower, upper):
    """Return probly's entropy bounds on intervals, of which the lower one is a heuristic."""
    credal = TorchProbabilityIntervalsCredalSet(torch.from_numpy(lower), torch.from_numpy(upper))
    return lower_entropy(credal), upper_entropy(credal)


def representatives(_: Path) -> Iterator[Line]:
    members = forest_members(2000, 100, 10)
    for name in alternatives.OBJECTIVES:
        what, ours = (
            f"`representative`, {name}, {members.shape}",
            cost(partial(ce.representative, members, name)),
        )
        if formula := alternatives.FORMULAS.get(name):
            theirs = cpu_seconds(lambda formula=formula: formula(alternatives.checked(members)))
            yield Line(what, ours, "NumPy", theirs)
        else:
            yield Line(
                what,
                ours,
                "cvxpy",
                per_row(partial(alternatives.cvxpy_centre, distance=name), members),
                50,
            )


def credal_sets(_: Path) -> Iterator[Line]:
    for shape in ((100, 10, 2), (2000, 100, 10), (100_000, 10, 4), (100, 1000, 100)):
        yield from _on_members(forest_members(*shape), shape[1:] == (100, 10))


def _on_members(members, has_targets: bool) -> Iterator[Line]:
    hull, mean = ce.quantile_set(members, 0), members.mean(axis=1)
    intervals, points = ce.interval_set(hull.lower, hull.upper), hull.points

    def line(what, call, alternative="", theirs=None, target=1):
        return Line(
            f"{what}, {members.shape}",
            cost(call),
            alternative,
            theirs,
            target if has_targets else 1,
        )

    def numpy(function, p):
        return "NumPy", cpu_seconds(lambda: function(alternatives.checked(p)))

    def contaminated(members):
        return 0.8 * mean[:, None] + 0.2 * alternatives.ordered_points(members)

    yield line(
        "`quantile_set`",
        partial(ce.quantile_set, members, 0),
        *numpy(alternatives.ordered_points, members),
    )
    yield line(
        "`contamination_set`",
        partial(ce.contamination_set, members, 0.2),
        *numpy(contaminated, members),
    )
    yield line("`maximal`", hull.maximal, "NumPy", per_row(alternatives.maximal, points))
    yield line(
        "`e_admissible`",
        hull.e_admissible,
        "HiGHS after (E43, E44)",
        per_row(alternatives.e_admissible, points),
        100,
    )
    slsqp = per_row(alternatives.upper_entropy, points) if len(points[0]) < 200 else None
    yield line("hull `entropy_bounds`", hull.entropy_bounds, "SLSQP" if slsqp else "", slsqp, 10)
    theirs = cpu_seconds(partial(probly_bounds, hull.lower, hull.upper))
    yield line("interval `entropy_bounds`", intervals.entropy_bounds, "probly", theirs)
    yield line(
        "`robust_score`",
        partial(ce.robust_score, members),
        *numpy(alternatives.robust_margins, members),
    )
    yield line(
        "`certainty_score`", partial(ce.certainty_score, mean), *numpy(alternatives.margins, mean)
    )
    yield line("`bayes_set`", partial(ce.bayes_set, mean), *numpy(alternatives.bayes_sets, mean))


def estimators(_: Path) -> Iterator[Line]:
    for n, P, K, M in (
        (100, 4, 2, 1000),
        (1000, 2000, 10, 100),
        (5000, 30, 100, 20),
        (100_000, 20, 5, 10),
    ):
        yield from _on_table(*table(n, P, K), M, f"{n:,} × {P:,}, K = {K}, M = {M:,}")
    X, y = table(3000, 20, 5)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    ours = cost(lambda: ce.Forest(30, random_state=42).fit(X, y).predict_members(X))
    theirs = cpu_seconds(lambda: alternatives.members_of(alternatives.forest(X, y, 30), X), 1)
    yield Line("`Forest` with gaps, 3,000 × 20", ours, "scikit-learn", theirs, round(OURS_TOO, 2))


def _on_table(X, y, M: int, size: str) -> Iterator[Line]:
    """Each line fits, and then predicts as many rows."""
    forest, cut = ce.Forest(M, random_state=42), 3 * len(y) // 4
    bare = cpu_seconds(lambda: alternatives.intel_forest(M).fit(X, y).predict_proba(X))

    def mapie():
        fitted = alternatives.intel_forest(M).fit(X[:cut], y[:cut])
        conformal = SplitConformalClassifier(fitted, confidence_level=0.9, prefit=True)
        with warnings.catch_warnings(action="ignore"):
            conformal.conformalize(X[cut:], y[cut:]).predict_set(X)

    yield Line(
        f"`Forest`, {size}",
        cost(lambda: clone(forest).fit(X, y).predict_proba(X)),
        "intelex",
        bare,
    )
    for name, model, alternative, theirs in (
        ("`NDCClassifier`", ce.NDCClassifier(forest), "intelex's forest alone", bare),
        ("`CautiousForest`", ce.CautiousForest(forest), "intelex's forest alone", bare),
        (
            "`CredalClassifier`, oob",
            ce.CredalClassifier(forest, alpha="oob"),
            "intelex's forest alone",
            bare,
        ),
        (
            "`CredalClassifier`, coverage",
            ce.CredalClassifier(forest, coverage=0.9),
            "MAPIE on intelex",
            cpu_seconds(mapie),
        ),
    ):
        ours = cost(lambda model=model: model.fit(X, y).predict_set(X))
        yield Line(f"{name}, {size}", ours, alternative, theirs)


def prediction(_: Path) -> Iterator[Line]:
    X, y = table(202_000, 20, 10)
    credal, pool = ce.CredalClassifier(alpha=0.5), ce.CalibratedSetClassifier()
    for name, model in {"credal": credal, "calibrated": pool}.items():
        model.set_params(random_state=0).fit(X[:2000], y[:2000])
        for n in (20_000, 200_000):
            yield Line(
                f"`predict_set`, {name}, {n:,} rows", cost(partial(model.predict_set, X[-n:]))
            )
    yield Line(
        "`unfamiliarity`, credal, 20,000 rows", cost(partial(credal.unfamiliarity, X[-20_000:]))
    )
    with tempfile.TemporaryDirectory() as folder:
        pickled = Path(folder, "model.joblib")
        saving, theirs = (
            cost(partial(ce.save_model, pool, folder)),
            cpu_seconds(partial(joblib.dump, pool, pickled)),
        )
        yield Line("`save_model`, calibrated", saving, "joblib, unchecked", theirs, 0)
        theirs = cpu_seconds(partial(joblib.load, pickled))
        yield Line(
            "`load_model`, calibrated",
            cost(partial(ce.load_model, folder)),
            "joblib, unchecked",
            theirs,
            0,
        )

    frame = pd.DataFrame(X[:100_000]).add_prefix("x").mask(np.abs(X[:100_000]) < 0.05)
    frame["x0"] = "group " + frame.x0.round().astype("str")
    steps = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["x0"]),
        remainder=SimpleImputer(strategy="median", add_indicator=True),
    )
    ours = cost(
        lambda: ce.NDCClassifier(ce.Forest(10)).fit(frame, y[:100_000]).predict_proba(frame)
    )
    pipeline = make_pipeline(steps, alternatives.intel_forest(10))
    theirs = cpu_seconds(lambda: pipeline.fit(frame, y[:100_000]).predict_proba(frame))
    yield Line(
        "a frame with text and gaps, 100,000 × 20, M = 10", ours, "a pipeline to intelex", theirs
    )


def one_row(_: Path) -> Iterator[Line]:
    """A data frame's row, as a service would get it. LightGBM needs its text as categories."""
    from lightgbm import LGBMClassifier

    for n_numbers, n_texts in ((32, 0), (24, 8), (0, 100)):
        X, y = table(2000, n_numbers + n_texts, 3)
        frame = pd.DataFrame(X).add_prefix("x")
        texts = list(frame)[n_numbers:]
        frame[texts] = "level " + frame[texts].clip(-2, 2).round().astype("str")
        row, types = frame[:1], dict.fromkeys(texts, "category")
        pool = ce.CalibratedSetClassifier(random_state=0).fit(frame, y)
        trees = LGBMClassifier(n_jobs=1, verbose=-1).fit(frame.astype(types), y)
        ours, theirs = side_by_side(
            partial(pool.predict_set, row),
            lambda trees=trees, row=row, types=types: trees.predict_proba(row.astype(types)),
        )
        what = f"`predict_set`, {n_numbers} numbers and {n_texts} categories"
        yield Line(what, Cost(ours), "LightGBM", theirs)


def after_training(_: Path) -> Iterator[Line]:
    """What a fitted pool can do, against fitting it."""
    for n, P, K in ((1000, 20, 3), (10_000, 20, 3), (2000, 20, 200)):
        X, y = table(2 * n, P, K)
        yield from _after_training(X[:n], y[:n], X[n:], y[n:], f"{n:,} × {P}, K = {K}")


def _after_training(X, y, new, labels, size: str) -> Iterator[Line]:
    pool, cut = ce.CalibratedSetClassifier(random_state=0), 3 * len(y) // 4
    clone(pool).fit(X[:100], y[:100] % 3).predict_frame(new[:9])  # it compiles
    fit = cpu_seconds(partial(pool.fit, X, y), budget=0)

    def explanations():  # as task.explain has them
        clone(pool).fit(X[:cut], y[:cut]).importance(X[cut:], y[cut:])
        pool.explain(new)

    for what, call, target in (
        ("the first `unfamiliarity`", partial(pool.unfamiliarity, new[:100]), 2),
        ("the first `held_out_scores_`", lambda: pool.held_out_scores_, 0),
        ("`deciding`", partial(pool.deciding, utility="u80"), 10),
        ("`calibrated_on` as many rows", partial(pool.calibrated_on, new, labels), 2),
        ("explanations of as many rows", explanations, 0.5),
        ("a fit with weights", partial(clone(pool).fit, X, y, sample_weight=1 + y % 2), 0),
    ):
        yield Line(f"{what}, {size}", Cost(cpu_seconds(call, budget=0)), "the fit", fit, target)


def slides(_: Path) -> Iterator[Line]:
    import torch

    from credal_exp.ensembles.neural.networks import convolutional_network

    torch.set_num_threads(1)
    network = convolutional_network((1, 28, 28), 10, 24, 0.3).to(memory_format=torch.channels_last)
    images = torch.rand(256, 1, 28, 28)
    with torch.no_grad():
        passes = 100 * cpu_seconds(partial(network.eval(), images), 1)
    ours = cost(partial(ce.draw_members, network, images))._replace(megabytes=None)
    yield Line("`draw_members`, 256 images", ours, "100 forward passes", passes, 5)

    def highs(scores):
        return linprog(-scores[0], scores[1:], [0.2], np.ones_like(scores[1:]), [1])

    for prompts, answers in ((100, 3), (100_000, 8), (100, 300)):
        scores = np.random.default_rng(0).random((prompts, 2, answers)) * (np.arange(answers) > 0)
        ours = cost(partial(ce.choose_answers, scores[:, 0], scores[:, 1], 0.2))
        yield Line(
            f"`choose_answers`, {prompts:,} × {answers}", ours, "HiGHS", per_row(highs, scores)
        )
