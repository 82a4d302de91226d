import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from omistrat import Method, simulate_cohort
from omistrat.integrate import Stack
from omistrat.parallel import one_blas_thread, run_tasks, side_by_side, using_jobs


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_a_fit_runs_on_one_blas_thread_and_gives_the_others_back():
    seen = []

    class Watched(Stack):
        def represent(self, views, seed):
            seen.append(blas_threads())
            return super().represent(views, seed)

    with threadpool_limits(2):
        before = blas_threads()
        Method(integrate=Watched(), n_clusters=2).fit(simulate_cohort(30))
        assert seen == [{1}]
        assert blas_threads() == before


def test_overlapping_callers_keep_the_limit_until_the_last_has_left():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2):
        before = blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_one_job_runs_both_stages_in_the_callers_thread():
    with using_jobs(1):
        assert set(side_by_side(threading.get_ident, threading.get_ident)) == {
            threading.get_ident()
        }


def test_tasks_take_over_the_core_of_a_finished_stage():
    stages, tasks = threading.Barrier(2, timeout=30), threading.Barrier(2, timeout=30)

    def main():
        stages.wait()
        return run_tasks(lambda _: tasks.wait(), range(2))

    with using_jobs(2):
        arrivals, _ = side_by_side(main, stages.wait)
    assert sorted(arrivals) == [0, 1]


def test_an_error_of_the_second_stage_reaches_the_caller():
    with using_jobs(2), pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1, lambda: 1 / 0)
