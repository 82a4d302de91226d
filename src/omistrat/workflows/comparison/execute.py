"""Running a comparison's tasks: in this process, on this machine's cores, or on a Dask cluster."""

import contextlib
import logging
import os
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from pickle import PickleBuffer
from typing import Any

import cloudpickle
import joblib
import numpy as np
import psutil

from omistrat.errors import InputError, import_extra, keyword, warn
from omistrat.linalg import Array
from omistrat.parallel import using_jobs
from omistrat.progress import showing
from omistrat.storage import as_builtin
from omistrat.workflows.comparison.tasks import Job, Record, Task

Finished = Iterator[tuple[Task, list[Record]]]

_WORKER_DIED = "Its worker was killed each time, most likely for lack of memory."
_GO_ON = "Finished tasks are kept: repeat the command to go on."
_CONNECT_SECONDS = 15
_QUIET_SECONDS = 10
# joblib maps an array to a file from this size on.
_SHARED_BYTES = 2**20

# The job of a worker process on this machine.
_received: list[Job] = []


def run_here(job: Job, tasks: list[Task]) -> Finished:
    """Yield each task with its records."""
    for task in tasks:
        yield task, _run(job, task)


def run_on_cores(job: Job, tasks: list[Task], jobs: int) -> Finished:
    """The same on worker processes. If one is killed, new ones take up what is left."""
    waiting = list(tasks)
    stalled = False
    while waiting:
        # After a round in which nothing finished, one task runs alone to show if it is the cause.
        batch, before = waiting[:1] if stalled else list(waiting), len(waiting)
        with contextlib.suppress(BrokenProcessPool):
            for task, records in _on_new_workers(job, batch, jobs):
                waiting.remove(task)
                yield task, records
        if stalled and len(waiting) == before:
            culprit = waiting.pop(0)
            yield culprit, job.failed(culprit, _WORKER_DIED)
        stalled = len(waiting) == before


def run_on_cluster(job: Job, tasks: list[Task], scheduler: Any) -> Finished:
    """The same on Dask, given a `Client` or a scheduler's address."""
    distributed = import_extra("distributed", extra="dask", needed_for=keyword("scheduler"))
    with _client(distributed, scheduler) as client:
        # A task, where scattered data would be lost for good with the worker that holds it.
        shared = client.submit(_same, job, pure=False)
        futures = {
            client.submit(_run_numbers, shared, *task, pure=False, priority=-rank): task
            for rank, task in enumerate(tasks)
        }
        try:
            for future in _as_completed(client, set(futures)):
                yield futures[future], _collect(distributed, future, job, futures[future])
        finally:
            with contextlib.suppress(OSError, RuntimeError):
                client.cancel([shared, *futures])


def _run(job: Job, task: Task) -> list[Record]:
    with using_jobs(1), showing(None):
        records: list[Record] = as_builtin(job.run(task))
    return records


def _on_new_workers(job: Job, tasks: list[Task], jobs: int) -> Finished:
    # joblib shares an array through one mapped file. As an argument of the initializer, the job
    # would go through a pipe, which blocks for good if the worker dies before it has read it.
    packed = _pack(job)
    with joblib.parallel_config("loky", inner_max_num_threads=1, mmap_mode="c"):
        workers = joblib.Parallel(
            jobs,
            return_as="generator_unordered",
            batch_size=1,
            initializer=_start,
            initargs=(os.getpid(), uuid.uuid4()),
        )
        yield from workers(joblib.delayed(_run_packed)(packed, task) for task in tasks)


def _pack(job: Job) -> list[Array]:
    """The job's pickle, and then its large matrices, which the workers use where they lie."""
    matrices: list[memoryview] = []

    def stays_inside(buffer: PickleBuffer) -> bool:
        if buffer.raw().nbytes <= _SHARED_BYTES:
            return True
        matrices.append(buffer.raw())
        return False

    pickled = cloudpickle.dumps(job, protocol=5, buffer_callback=stays_inside)
    return [np.frombuffer(part, dtype=np.uint8) for part in (pickled, *matrices)]


def _start(parent: int, round_id: uuid.UUID) -> None:
    """End this worker when its parent ends, even by SIGKILL.

    For each `round_id` joblib starts new workers, which hold no earlier job.
    """

    def follow() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _run_packed(packed: list[Array], task: Task) -> tuple[Task, list[Record]]:
    if not _received:
        _received.append(cloudpickle.loads(packed[0], buffers=packed[1:]))
    return task, _run(_received[0], task)


def _same(job: Job) -> Job:
    return job


def _run_numbers(job: Job, split: int | None, candidates: tuple[int, ...]) -> list[Record]:
    return _run(job, Task(split, candidates))


@contextlib.contextmanager
def _client(distributed: Any, scheduler: Any) -> Iterator[Any]:
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Give {keyword('scheduler')} the address "
            "that `dask scheduler` prints, such as tcp://host:8786."
        ) from error
    # Dask logs a lost connection as a traceback, and `_collect` says it in a sentence.
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with client:
            yield client
    finally:
        logger.setLevel(level)


def _as_completed(client: Any, futures: set[Any]) -> Iterator[Any]:
    """Each future as it ends. A cluster may regain its workers, so without any this only warns."""
    changed, warned = threading.Event(), False
    for future in futures:
        future.add_done_callback(lambda _: changed.set())
    while futures:
        quiet = not changed.wait(_QUIET_SECONDS)
        changed.clear()
        done = {future for future in futures if future.done()}
        yield from done
        futures = futures - done
        if quiet and futures and not warned and not _count_workers(client):
            warned = True
            warn(f"The Dask cluster has no workers, so the comparison waits for some. {_GO_ON}")


def _count_workers(client: Any) -> int:
    try:
        return len(client.nthreads())
    except Exception as error:  # Dask raises several kinds, a bare Exception among them.
        raise _scheduler_lost() from error


def _collect(distributed: Any, future: Any, job: Job, task: Task) -> list[Record]:
    if future.cancelled():
        raise _scheduler_lost()
    try:
        records: list[Record] = future.result()
    except distributed.KilledWorker:
        return job.failed(task, _WORKER_DIED)
    except Exception as error:  # A method's own failures are records, so this is the cluster's.
        if future.cancelled() or future.client.status != "running":
            raise _scheduler_lost() from error
        raise InputError(
            f"The cluster could not run a task: {error!r}. Its workers need the same omistrat and "
            f"Python as this machine. {_GO_ON}"
        ) from error
    return records


def _scheduler_lost() -> InputError:
    return InputError(f"The Dask scheduler has stopped, or cancelled the tasks. {_GO_ON}")
