"""The options that all tasks share, and what they stand for."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import Field, InstanceOf, field_validator

from credal_exp.cache import Cache
from credal_exp.credal.checks import unknown
from credal_exp.credal.distances import DISTANCES
from credal_exp.credal.rules import BAYES_RULES, RULES
from credal_exp.datasets.catalogue import CATALOGUE, GROUPS
from credal_exp.datasets.class_tables import read_class_matrix
from credal_exp.datasets.dataset import Dataset
from credal_exp.datasets.images import IMAGE_SETS
from credal_exp.datasets.noise import NOISE_MODELS, FlipMatrix, NoiseModel
from credal_exp.datasets.sources import CROSS_VALIDATION, SOURCES, load_datasets
from credal_exp.datasets.user_tables import Purpose
from credal_exp.ensembles.adapters import as_ensemble
from credal_exp.ensembles.interface import Ensemble
from credal_exp.errors import UserError, missing_extra
from credal_exp.locations import user_cache
from credal_exp.options.base import Location, OneOrMore, Options, Text, listed, one_of, option
from credal_exp.options.ensembles import EnsembleOptions, NetworkOptions, TableEnsemble
from credal_exp.options.own_methods import MethodName
from credal_exp.options.reading import ReadOptions
from credal_exp.run import cluster, workers


class LocalBackend(Options):
    """Worker processes on this machine."""

    name: str

    def build(self, n_jobs: int) -> workers.Backend:
        """Return the function that computes units."""
        return partial(workers.on_this_machine, n_jobs=n_jobs)


class DaskBackend(LocalBackend):
    """A Dask cluster."""

    address: Text | None = option(None, "the scheduler, as tls://HOST:PORT; null starts one here")
    certificate: Location | None = option(
        None, "for tls://, a PEM file with the key and the certificate that the cluster shares"
    )
    patience: Annotated[float, Field(gt=0)] = option(
        60, "the seconds to wait while the cluster has no worker"
    )

    def build(self, n_jobs: int) -> workers.Backend:
        return partial(cluster.on_cluster, n_jobs=n_jobs, **self.read(*self.defaults()))


BACKENDS: dict[str, type[LocalBackend]] = {"local": LocalBackend, "dask": DaskBackend}


class Settings(ReadOptions):
    """Everything in a configuration but the task's own options."""

    ensemble: InstanceOf[EnsembleOptions]
    backend: InstanceOf[LocalBackend]
    dataset: OneOrMore[Text] = option(
        "bundled",
        f"the data: a file, openml:ID, {listed(GROUPS, CATALOGUE)}, or a list; "
        f"as images, {listed(IMAGE_SETS)}",
    )
    source: Annotated[str, one_of("source", SOURCES)] = option(
        "auto", f"the copy of the paper's sets: {listed(SOURCES)}"
    )
    noise: OneOrMore[Annotated[float, Field(ge=0, lt=1, strict=True)]] = option(
        0, "the share of training labels to flip before each fold is fitted, or a list"
    )
    noise_model: Text = option(
        "uniform",
        f"where flipped labels go, if noise is above 0: {listed(NOISE_MODELS)}, or a table of "
        "weights with the true classes down",
    )
    distance: OneOrMore[MethodName] = option(
        "sqe",
        f"the distance between distributions that defines the representative: {listed(DISTANCES)}, "
        "l3, l1.5, module:function, or a list",
    )
    rule: OneOrMore[MethodName] = option(
        "ead", f"the rule that makes sets: {listed(RULES, BAYES_RULES)}, module:function, or a list"
    )
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = option(
        42, "the seed of every random draw"
    )
    n_jobs: Annotated[int, Field(strict=True)] = option(-1, "worker processes; -1 is all cores")
    data_dir: Location | None = option(
        None, "where downloads are kept and looked for first; null is the user's cache folder"
    )
    cache: bool = option(True, "whether to keep finished work, so that a stopped run goes on")
    cache_dir: Location | None = option(None, "where it is kept; null is the user's cache folder")
    out: Location | None = option(None, "the run folder; null is a new one under results/runs/")
    note: Text | None = option(None, "a line for the top of the report")

    @field_validator("n_jobs")
    @classmethod
    def _some_jobs(cls, n_jobs: int) -> int:
        if n_jobs == 0:
            raise ValueError("give a number of workers, or -1 for all cores")
        return n_jobs

    @property
    def downloads(self) -> Path:
        return self.data_dir or user_cache("data")

    def cache_of(self, kind: str) -> Cache:
        """Return the cache of `units`, `networks` or `probes`."""
        if not self.cache:
            return Cache()
        return Cache(self.cache_dir / kind if self.cache_dir else user_cache(kind))

    def tables(self, purpose: Purpose = CROSS_VALIDATION) -> list[Dataset]:
        """Return the data sets, in their source's row order."""
        if images := set(self.dataset) & set(IMAGE_SETS):
            raise UserError(f"{min(images)} has images: use task=deep, or task=ood ensemble=deep")
        return load_datasets(self.dataset, self.source, self.downloads, self, purpose)

    def flips(self, data: Dataset) -> NoiseModel:
        """Return where a data set's flipped labels go."""
        name = self.noise_model if any(self.noise) else "uniform"
        if name in NOISE_MODELS:
            return NOISE_MODELS[name]
        if not os.path.exists(path := Path(name).expanduser()):
            raise UserError(unknown("noise_model", name, [*NOISE_MODELS, "a file"]))
        weights = read_class_matrix(path, data.labels, self)
        if weights.min() < 0 or not weights.sum() > weights.trace():
            raise UserError(f"{path}: weights must be at least 0, and some off the diagonal more")
        return FlipMatrix(weights)

    def table_ensemble(self) -> TableEnsemble:
        """Return the ensemble's options, if it is one for tables."""
        if not isinstance(self.ensemble, TableEnsemble):
            raise UserError(f"ensemble={self.ensemble.name} is for images; use ensemble=forest")
        return self.ensemble

    def unfitted_ensemble(self, repeat: int = 0) -> Ensemble:
        """Return the ensemble for tables, with the seed of one repeat."""
        return as_ensemble(self.table_ensemble().build(self.seed + repeat))

    def networks(self) -> NetworkOptions:
        """Return the ensemble's options, if it is one for images."""
        if not isinstance(self.ensemble, NetworkOptions):
            raise UserError("images need ensemble=mc_dropout, ensemble=bnn or ensemble=deep")
        if find_spec("torch") is None:
            raise missing_extra("deep", "a neural ensemble")
        return self.ensemble

    def single(self, *keys: str) -> None:
        """Raise if any of these keys has several values."""
        for key, values in self.read(*keys).items():
            if len(values) > 1:
                raise UserError(f"this task takes one {key}; sweep over several with -m")
