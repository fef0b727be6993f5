"""The options that all tasks share, and what they stand for."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator
from sklearn.pipeline import make_pipeline

from credal_exp.cache import Cache
from credal_exp.credal.checks import check_choice
from credal_exp.credal.distances import Distance, as_distance
from credal_exp.credal.nested import RULES
from credal_exp.data.dataset import Dataset
from credal_exp.data.encoding import encoder_for
from credal_exp.data.files import Reading
from credal_exp.data.images import IMAGE_SETS
from credal_exp.data.sources import SOURCES, load_datasets
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.errors import UserError
from credal_exp.locations import user_cache
from credal_exp.tasks.custom_distance import import_distance
from credal_exp.tasks.ensembles import ENSEMBLES, NetworkOptions, TreeOptions
from credal_exp.tasks.options import Location, OneOrMore, Options, Some, one_of


def _known_distance(name: str) -> str:
    if ":" not in name:
        as_distance(name)
    return name


def _known_encoding(name: str) -> str:
    try:
        b"x".decode(name, errors="ignore")
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; try cp1252, latin-1 or utf-16") from None
    return name


class BackendOptions(Options):
    """Where units are computed."""

    name: Literal["local", "dask"]
    address: str | None = None
    certificate: Location | None = None
    patience: Annotated[float, Field(gt=0)] = 60


class Settings(Options):
    """Everything in a configuration but the task's own options."""

    dataset: OneOrMore[str]
    source: Annotated[str, one_of("source", SOURCES)]
    data_dir: Location | None
    target: str | None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None
    decimal: Literal["point", "comma"] | None
    sheet: str | None
    categorical: Some[str]
    ignore: Some[str]
    noise: OneOrMore[Annotated[float, Field(ge=0, lt=1, strict=True)]]
    distance: OneOrMore[Annotated[str, AfterValidator(_known_distance)]]
    rule: OneOrMore[Annotated[str, one_of("rule", RULES)]]
    ensemble: Any
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)]
    n_jobs: Annotated[int, Field(strict=True)]
    backend: BackendOptions
    cache: bool
    cache_dir: Location | None
    out: Location | None
    note: str | None

    @field_validator("ensemble")
    @classmethod
    def _ensemble_options(cls, options: dict[str, Any]) -> Any:
        return ENSEMBLES[check_choice("ensemble", options["name"], ENSEMBLES)](**options)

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

    def reading(self) -> Reading:
        """Return how to read the user's files."""
        return Reading(
            self.target, self.encoding, self.decimal, self.sheet, self.categorical, self.ignore
        )

    def tables(self, unlearned: tuple[str, ...] = ()) -> list[Dataset]:
        """Return the data sets, in their source's row order and without `unlearned` columns."""
        if images := set(self.dataset) & set(IMAGE_SETS):
            raise UserError(f"{min(images)} has images: use task=deep, or task=ood ensemble=deep")
        reading = replace(self.reading(), unlearned=unlearned)
        return load_datasets(self.dataset, self.source, self.downloads, reading)

    def distances(self, floor: float) -> dict[str, Distance]:
        """Return the distances by name."""
        return {
            name: import_distance(name) if ":" in name else as_distance(name, floor)
            for name in self.distance
        }

    def trees(self, data: Dataset, repeat: int = 0, n_jobs: int | None = None) -> Ensemble:
        """Return the unfitted ensemble of a repeat, behind an encoder if the data needs one."""
        if not isinstance(self.ensemble, TreeOptions):
            raise UserError(f"ensemble={self.ensemble.name} is for images; use ensemble=forest")
        ensemble, encoder = self.ensemble.build(self.seed + repeat, n_jobs), encoder_for(data)
        return ensemble if encoder is None else make_pipeline(encoder, ensemble)

    def networks(self) -> NetworkOptions:
        """Return the neural ensemble's options."""
        if not isinstance(self.ensemble, NetworkOptions):
            raise UserError("images need ensemble=mc_dropout, ensemble=bnn or ensemble=deep")
        return self.ensemble

    def single(self, *keys: str) -> None:
        """Raise if any of these keys has several values."""
        for key in keys:
            if len(getattr(self, key)) > 1:
                raise UserError(f"this task takes one {key}; sweep over several with -m")

    def with_bootstrap(self) -> None:
        """Raise if the ensemble leaves no row out of bag."""
        if not self.ensemble.bootstrap:
            raise UserError("task.tuning=oob needs ensemble.bootstrap=true")

    def without_noise(self) -> None:
        """Raise if label noise was asked for."""
        if any(self.noise):
            raise UserError("this task adds no label noise; leave out noise=")
