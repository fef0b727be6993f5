"""Computing units on a Dask cluster. Units carry their data, so workers need no shared disk."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

from credal_exp.cache import Arrays
from credal_exp.errors import UserError, missing_extra
from credal_exp.run.launching import shielded_children, uninterrupted
from credal_exp.run.units import Unit, code_version
from credal_exp.run.workers import Finished, compile_kernels

CONNECT_SECONDS = 10
UNITS_PER_THREAD = 4  # in flight: enough to keep workers busy without flooding the scheduler


def on_cluster(
    units: Mapping[int, Unit],
    address: str | None,
    n_jobs: int,
    patience: float,
    certificate: Path | None = None,
) -> Finished:
    """Yield each unit's number and result as it finishes.

    With no `address`, a local cluster is started. `patience` is how many seconds the cluster may
    be without any worker. With no `certificate`, TLS follows Dask's own configuration.
    """
    try:
        import distributed
    except ImportError:
        raise missing_extra("dask", "backend=dask") from None
    waiting = iter(units.items())
    running: dict[Any, int] = {}
    with _client(address, n_jobs, certificate) as client:
        while True:
            room = UNITS_PER_THREAD * _threads(client, patience) - len(running)
            for number, unit in islice(waiting, max(room, 0)):
                call = cloudpickle.dumps(unit), code_version()
                running[client.submit(_run_checked, *call, pure=False)] = number
            if not running:
                return
            with suppress(TimeoutError):
                distributed.wait(list(running), timeout=2, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                try:
                    arrays = future.result(timeout=patience)
                except distributed.KilledWorker as error:
                    raise UserError(
                        "a unit of work killed its worker again and again, perhaps for want of "
                        "memory. Look at the workers' logs; finished units are in the cache"
                    ) from error
                yield running.pop(future), arrays


@contextmanager
def _client(address: str | None, n_jobs: int, certificate: Path | None) -> Iterator[Any]:
    import distributed

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with _local(n_jobs) if address is None else _connected(address, certificate) as client:
        try:
            yield client
        except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
            raise UserError(
                f"the Dask scheduler was lost ({error}). Run again; finished units are in the cache"
            ) from error


@contextmanager
def _local(n_jobs: int) -> Iterator[Any]:
    """Yield the client of a new cluster, which has its own key: other users can reach its ports.

    Ctrl-C waits while it starts or closes, since Dask cannot tidy up after half of either.
    """
    import distributed

    try:
        security = distributed.Security.temporary()
    except ImportError:
        raise missing_extra("dask", "backend=dask") from None
    compile_kernels()
    started = ExitStack()
    try:
        with uninterrupted(), shielded_children():
            cluster = distributed.LocalCluster(
                n_workers=joblib.effective_n_jobs(n_jobs),
                threads_per_worker=1,
                security=security,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            client = started.enter_context(distributed.Client(started.enter_context(cluster)))
        yield client
    finally:
        with uninterrupted():
            started.close()


def _connected(address: str, certificate: Path | None) -> Any:
    import distributed

    shared = {"tls_ca_file": str(certificate), "tls_client_cert": str(certificate)}
    security = distributed.Security(True, **shared) if certificate else distributed.Security()
    is_tls = address.startswith("tls://")
    if (certificate and not is_tls) or (is_tls and not security.tls_ca_file):
        raise UserError("backend.certificate and an address with tls:// need each other")
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, security=security)
    except (OSError, ValueError) as error:
        raise UserError(
            f"no Dask scheduler answers at {address}"
            + (", or it refuses the certificate" if security.tls_ca_file else "")
            + ". Start one as in docs/cluster.md, or leave out backend.address for a local cluster"
        ) from error


def _threads(client: Any, patience: float) -> int:
    try:
        client.wait_for_workers(1, timeout=patience)
    except TimeoutError as error:
        raise UserError(
            f"the Dask cluster had no worker for {patience:g} seconds. Start some, or raise "
            "backend.patience; finished units are in the cache"
        ) from error
    return sum(client.nthreads().values())


def _run_checked(unit: bytes, expected: tuple[str, ...]) -> Arrays:
    if differing := set(code_version()) - set(expected):
        raise UserError(
            f"a worker has other code than this machine ({', '.join(sorted(differing))}), and "
            "could give other results. Install the same credal-exp and constraints.txt on both"
        )
    return cloudpickle.loads(unit)()
