"""Independent tasks side by side, with results that do not depend on the number of jobs."""

import ctypes
import functools
import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from omistrat.machine import usable_cores
from omistrat.progress import showing, stage

Task = TypeVar("Task")
Done = TypeVar("Done")

_M_ARENA_MAX = -8

# Worker threads start from the default, so a task inside a task stays serial.
_jobs: ContextVar[int] = ContextVar("jobs", default=1)


def count_jobs(jobs: int | None) -> int:
    """The number of workers that `jobs` asks for; None is every core that may be used."""
    return jobs or usable_cores()


def share_one_heap() -> None:
    """Let this process's threads reuse each other's freed memory, which saves up to a third.

    glibc gives each thread a heap of its own. This is for commands: a library leaves that alone.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


@contextmanager
def using_jobs(jobs: int | None) -> Iterator[None]:
    """Give `run_tasks` this many threads, and BLAS one.

    BLAS rounds differently on different numbers of threads, so the cores go to whole tasks.
    """
    token = _jobs.set(count_jobs(jobs))
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        _jobs.reset(token)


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

    def quietly(task: Task) -> Done:
        with showing(None):
            return work(task)

    jobs = min(_jobs.get(), len(tasks))
    finished = (
        joblib.Parallel(jobs, backend="threading", return_as="generator")(
            joblib.delayed(quietly)(task) for task in tasks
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


def random_stream(seed: int, *keys: int) -> np.random.Generator:
    """A generator of its own for each task, so that no result depends on what ran before it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=keys))
