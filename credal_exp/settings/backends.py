"""The places that `backend=` names, where units of work are computed."""

from functools import partial
from typing import Annotated

from pydantic import Field

from credal_exp.options import Location, Options, Text, option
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
