"""Jobs on Dask workers. Only the client writes outcomes, so workers need no shared disk."""

import logging
import os
import secrets
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torch

from nanni_port import __version__
from nanni_port.engine.devices import gpu_problem
from nanni_port.errors import InputError, import_extra
from nanni_port.progress import stage

_DEVICE = "NANNI_WORKER_DEVICE"
_CONNECT_SECONDS = 15
_POLL_SECONDS = 0.5
_one_job = threading.Lock()  # a job takes its worker's whole device


def local_gpus(device: str) -> list[str]:
    """The GPUs that get a worker each: all that work, if there are several and none is named.

    Without Dask there are no workers, and the jobs run one after another on the first GPU.
    """
    count = torch.cuda.device_count() if device in ("auto", "gpu", "cuda") else 0
    usable = [f"cuda:{index}" for index in range(count) if not gpu_problem(index)]
    return usable if len(usable) > 1 and find_spec("distributed") else []


def run_on_workers(
    runner: Callable[[int, str], Any], jobs: list[str], device: str, where: str | list[str]
) -> Iterator[tuple[int, Any]]:
    """Yield each job's number with its outcome, as it ends.

    Parameters
    ----------
    runner : callable
        From a job's number and a device to its outcome. It is sent once to each worker.
    jobs : list of str
        Their names. They start in this order.
    device : str
        What a scheduler's workers compute on.
    where : str or list of str
        A scheduler's address, or the local devices to start a worker on.
    """
    distributed = import_extra("distributed", "cluster")
    with ExitStack() as stack:
        client = _connect(distributed, where, stack)
        with _reporting_loss(client, where):
            # The scheduler keeps the images, so they outlive any worker.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"images-{secrets.token_hex()}"
                shared = client.submit(_unpacked, _Parcel(runner), key=key)
            settings = device, torch.get_num_threads(), __version__
            futures = {
                client.submit(_run, shared, n, *settings, pure=False, priority=-n): n
                for n in range(len(jobs))
            }
        while futures:
            with _reporting_loss(client, where):
                future = _next_finished(client, list(futures))
                job = futures.pop(future)
                error = future.exception()
                outcome = None if error else future.result()
            if isinstance(error, distributed.KilledWorker):
                raise InputError(
                    f"Several workers died on {jobs[job]}: they may be short of memory. "
                    "Run the command again to go on."
                )
            if outcome is None:
                raise error
            yield job, outcome


def _connect(distributed: ModuleType, where: str | list[str], stack: ExitStack) -> Any:
    """A client, which closes with ``stack``."""
    cluster = where if isinstance(where, str) else stack.enter_context(_local_cluster(where))
    # Dask logs a traceback for each failed attempt to reach a scheduler. One error is enough.
    for logger in map(logging.getLogger, ("distributed", "distributed.client")):
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {where}: {error}") from None
    stack.enter_context(client)
    if not isinstance(where, str):
        client.wait_for_workers(len(where))
        for address, own in zip(client.nthreads(), where, strict=True):
            client.run(_assign, own, workers=[address])
    return client


def _next_finished(client: Any, futures: list[Any]) -> Any:
    """Wait for any of ``futures``, and say so whenever there is no worker to run them."""
    while not (finished := [future for future in futures if future.done()]):
        if not client.nthreads():
            address = client.scheduler.address
            label = f"Waiting for a Dask worker. Start one with: dask worker {address}"
            with stage(label, 0) as advance:
                advance(0)
                while not client.nthreads():
                    time.sleep(_POLL_SECONDS)
        time.sleep(_POLL_SECONDS)
    return finished[0]


@contextmanager
def _reporting_loss(client: Any, where: str | list[str]) -> Iterator[None]:
    """Turn the many ways in which Dask reports a dead scheduler into one message."""
    try:
        yield
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | OSError):
            raise
        raise InputError(
            f"Lost the Dask scheduler at {where}. Finished jobs are kept: "
            "start it again, and run the same command to go on."
        ) from error


class _Parcel:
    """Keeps Dask from taking a value apart, and from sizing it."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unpacked(parcel: _Parcel) -> Any:
    return parcel.content


def _assign(device: str) -> None:
    os.environ[_DEVICE] = device


def _run(runner: Any, job: int, device: str, threads: int, version: str) -> Any:
    if version != __version__:
        raise InputError(f"A worker has nanni_port {__version__}, but this machine has {version}.")
    cores = import_extra("dask.system", "cluster").CPU_COUNT  # within Slurm's or a cgroup's limit
    with _one_job:
        # torch's sums depend on the number of threads, so take the client's if the cores allow.
        torch.set_num_threads(min(threads, cores))
        return runner(job, os.environ.get(_DEVICE, device))


def _local_cluster(devices: list[str]) -> Any:
    return import_extra("distributed", "cluster").LocalCluster(
        n_workers=len(devices),
        threads_per_worker=1,
        memory_limit=0,
        host="127.0.0.1",
        dashboard_address=None,
    )
