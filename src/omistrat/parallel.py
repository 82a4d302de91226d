"""Independent tasks side by side, with results that do not depend on the number of jobs."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from omistrat.machine import usable_cores
from omistrat.progress import showing, stage

Task = TypeVar("Task")
Done = TypeVar("Done")
Other = TypeVar("Other")


class _Cores(threading.Semaphore):
    """The cores of one command. A worker thread holds one while it works."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count


# Worker threads start from the default, so a task inside a task stays serial.
_cores: ContextVar[_Cores | None] = ContextVar("cores", default=None)


class _BlasLimit:
    """BLAS's threads belong to the process: the first caller limits them, and the last restores."""

    lock, callers, restore = threading.Lock(), 0, ExitStack()


def count_jobs(jobs: int | None) -> int:
    """The number of workers that `jobs` asks for; None is every core that may be used."""
    return jobs or usable_cores()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Give BLAS one thread, in a block or as the decorator ``@one_blas_thread()``.

    On more it rounds differently, and its threads wait on each other over small matrices.
    """
    with _BlasLimit.lock:
        if not _BlasLimit.callers:
            blas = _thread_pools().select(user_api="blas")
            _BlasLimit.restore.enter_context(blas.limit(limits=1))
        _BlasLimit.callers += 1
    try:
        yield
    finally:
        with _BlasLimit.lock:
            _BlasLimit.callers -= 1
            if not _BlasLimit.callers:
                _BlasLimit.restore.close()


@contextmanager
def using_jobs(jobs: int | None) -> Iterator[None]:
    """Give `run_tasks` and `side_by_side` this many threads, and BLAS and OpenMP one."""
    token = _cores.set(_Cores(count_jobs(jobs)))
    try:
        with one_blas_thread(), _thread_pools().select(user_api="openmp").limit(limits=1):
            yield
    finally:
        _cores.reset(token)


def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it is found)

    return _pools_found("sklearn" in sys.modules)


@functools.cache
def _pools_found(with_sklearn: bool) -> ThreadpoolController:
    """Finding the loaded libraries takes long, so it is repeated only for scikit-learn's OpenMP."""
    return ThreadpoolController()


def run_tasks(
    work: Callable[[Task], Done], tasks: Sequence[Task], description: str | None = None
) -> list[Done]:
    """``[work(task) for task in tasks]`` on the threads of `using_jobs`, with a progress bar."""
    cores = _cores.get() or _Cores(1)

    def quietly(task: Task) -> Done:
        with showing(None):
            return work(task)

    def on_a_core(task: Task) -> Done:
        with cores:
            return quietly(task)

    jobs = min(cores.count, len(tasks))
    finished = (
        joblib.Parallel(jobs, backend="threading", return_as="generator")(
            joblib.delayed(on_a_core)(task) for task in tasks
        )
        if jobs > 1
        else map(quietly, tasks)
    )
    if description is None:
        return list(finished)
    results = []
    with stage(description, len(tasks)) as advance:
        for result in finished:
            results.append(result)
            advance(1)
    return results


def side_by_side(main: Callable[[], Done], other: Callable[[], Other]) -> tuple[Done, Other]:
    """``main(), other()``, at the same time if there is a second job.

    `other` keeps to one core, which the tasks of `main` take over once it has finished.
    """
    cores = _cores.get()
    if cores is None or cores.count == 1:
        return main(), other()

    def on_a_core() -> Other:
        _cores.set(None)
        with cores:
            return other()

    # This pool does not wait for its thread, so that an error or Ctrl-C ends a command at once.
    with ThreadPool(1) as pool:
        pending = pool.apply_async(copy_context().run, [on_a_core])
        return main(), pending.get()


def random_stream(seed: int, *keys: int) -> np.random.Generator:
    """A generator of its own for each task, so that no result depends on what ran before it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=keys))
