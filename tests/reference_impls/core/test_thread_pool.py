import time

import numpy as np

from reference_impls import XGBoostRegressor
from reference_impls.core.thread_pool import ThreadPool
from reference_impls.kernels.runtime import task_queue


def running_workers(pool):
    return pool.queue[task_queue.WORKER_SLOTS + task_queue.IS_RUNNING :: task_queue.WORKER_SLOT_SIZE].sum()


def test_workers_stay_while_the_caller_works_and_leave_once_it_stays_away():
    with ThreadPool(3) as pool:
        assert pool.run_kernel(3, lambda: time.sleep(0.1) or running_workers(pool)) == 2
        deadline = time.monotonic() + 60
        while running_workers(pool) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert running_workers(pool) == 0


def test_no_worker_is_left_for_whom_a_smaller_job_has_no_scratch():
    with ThreadPool(4) as pool:
        assert [pool.run_kernel(threads, running_workers, pool) for threads in (4, 2, 1)] == [3, 1, 0]


def test_far_more_threads_than_cores_grow_the_same_trees():
    X = np.random.default_rng(0).normal(size=(40_000, 12))
    one, many = (XGBoostRegressor(n_estimators=8, n_jobs=threads).fit(X, X[:, 0] * X[:, 1]) for threads in (1, 13))
    assert np.array_equal(one.predict(X), many.predict(X))
