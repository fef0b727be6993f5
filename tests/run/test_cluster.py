import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from credal_exp.errors import UserError
from credal_exp.run import cluster
from credal_exp.run.units import Unit
from tests.helpers import OWN_DISTANCE, csv_bytes, entries, interrupted, wait_until

pytestmark = pytest.mark.extras
JOB = ("task=sampling", "dataset=wine", "task.repeats=6", "task.scores=sm")


def certificate(name):
    from distributed import Security

    keys = Security.temporary()
    Path(name).write_text(keys.tls_client_key + keys.tls_client_cert)
    return str(Path(name).absolute())


@pytest.fixture
def dask(tmp_path_factory, request):
    """Start a scheduler on loopback, and return its address and a function that adds a worker."""
    elsewhere = tmp_path_factory.mktemp("node")
    pem = certificate("cluster.pem") if hasattr(request, "param") else None
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with ExitStack() as stack:

        def start(*arguments):
            options = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            options += ("--tls-ca-file", pem, "--tls-cert", pem, "--tls-key", pem) if pem else ()
            call = [sys.executable, "-m", "dask", *arguments, *options]
            process = stack.enter_context(
                subprocess.Popen(call, cwd=elsewhere, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        address = f"{'tls' if pem else 'tcp'}://127.0.0.1:{port}"
        start("scheduler", "--port", str(port))
        yield address, lambda: start("worker", address, "--nthreads", "1", "--no-nanny")


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_is_killed(run, dask):
    address, add_worker = dask
    victim, _ = add_worker(), add_worker()
    killer = threading.Thread(
        target=lambda: (wait_until(lambda: len(entries()) >= 6), victim.kill())
    )
    killer.start()
    run(*JOB, "backend=dask", f"backend.address={address}", "out=cluster")
    killer.join()
    assert victim.wait() < 0
    run(*JOB, "cache=false")
    assert csv_bytes("cluster") == csv_bytes("out")


def test_workers_need_neither_the_users_data_nor_their_distance_on_disk(
    run, dask, iris, monkeypatch
):
    address, add_worker = dask
    add_worker()
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("only_here.py").write_text(OWN_DISTANCE)
    iris.to_csv("iris.csv", index=False)
    job = "task=simplex", "dataset=iris.csv", "distance=only_here:squared", "cache=false"
    run(*job, "backend=dask", f"backend.address={address}", "out=cluster")
    run(*job)
    assert csv_bytes("cluster") == csv_bytes("out")


def test_a_local_cluster_is_started_when_there_is_no_address(run):
    run("dataset=wine", "backend=dask", "n_jobs=1", "cache=false", "out=cluster")
    run("dataset=wine", "n_jobs=1")
    assert csv_bytes("cluster") == csv_bytes("out")


def test_an_address_where_nothing_listens(refusal, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in refusal(
            *JOB, "backend=dask", f"backend.address={address}"
        )


def test_a_cluster_without_workers(refusal, dask):
    assert "no worker for 1 seconds" in refusal(
        *JOB, "backend=dask", f"backend.address={dask[0]}", "backend.patience=1"
    )


def test_a_unit_that_keeps_killing_its_worker():
    with pytest.raises(UserError, match="killed its worker"):
        list(cluster.on_cluster({0: Unit(os._exit, (1,))}, None, n_jobs=1, patience=60))


@pytest.mark.parametrize("dask", ["tls"], indirect=True)
def test_a_cluster_with_tls_takes_work_only_from_who_has_its_key(run, refusal, dask, monkeypatch):
    address, add_worker = dask
    add_worker()
    job = "task=simplex", "backend=dask", f"backend.address={address}", "cache=false"
    run(*job, "backend.certificate=cluster.pem", "out=cluster")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    assert "need each other" in refusal(*job)
    assert "refuses the certificate" in refusal(*job, f"backend.certificate={certificate('x.pem')}")
    assert "no Dask scheduler" in refusal(*job, f"backend.address={address.replace('tls', 'tcp')}")
    run("task=simplex")
    assert csv_bytes("cluster") == csv_bytes("out")


def address_of_the_scheduler():
    from distributed import get_worker

    return get_worker().scheduler.address


def test_the_local_cluster_is_closed_to_other_users():
    ((_, address),) = cluster.on_cluster({0: Unit(address_of_the_scheduler, ())}, None, 1, 60)
    assert address.startswith("tls://127.0.0.1:")


def while_the_workers_start():
    wait_until(lambda: any(Path().glob("dask-scratch-space*/scheduler-*")))
    time.sleep(0.2)


@pytest.mark.parametrize(
    "when", [lambda: time.sleep(4), while_the_workers_start, lambda: wait_until(entries)]
)
def test_ctrl_c_under_dask(run, monkeypatch, when):
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(Path.cwd()))
    interrupted(*JOB, "backend=dask", "n_jobs=2", when=when)


def test_ctrl_c_while_the_cluster_closes(run):
    job = "dataset=wine", "task.folds=2", "backend=dask", "n_jobs=2"
    interrupted(*job, when=lambda: wait_until(lambda: len(entries()) == 2))


def test_own_methods_reach_workers_that_lack_their_files(run, refusal, dask, write):
    address, add_worker = dask
    add_worker()
    methods = "rule=mine:bayes", "task.extra=[mine:Plain]", "ensemble=mine:forest"
    job = "dataset=wine", "task.folds=3", *methods, "task.utility=mine:pairs", "cache=false"
    where = "backend=dask", f"backend.address={address}"
    run(*job, *where, "out=cluster")
    run(*job, "n_jobs=1", "out=here")
    assert csv_bytes("cluster") == csv_bytes("here")
    write("def f(members):\n    return 1 // 0\n")
    assert "rule=mine:f failed at mine.py, line 2" in refusal("rule=mine:f", "dataset=wine", *where)
