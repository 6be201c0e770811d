"""A work-stealing task queue, through which threads share work inside compiled calls.

The calling thread posts a job as a number of tasks. Every thread, the caller included, claims tasks until none is left.
That takes a fraction of a microsecond, where a hand-off through Python takes tens.

Each thread starts on a fixed range of the tasks, so that the same rows stay in the same core's cache from job to job,
and then steals from the others. Nobody waits for a thread that has claimed nothing, so a fit stays quick on a machine
with fewer free cores than threads.
"""

from .compiler import Array, inlined, kernel, routine
from .intrinsics import atomic_add, atomic_load, call_back, compare_and_swap, yield_core

# The queue is an array of integers, and these are positions in it. The fields that waiting threads keep reading have a
# separate cache line, and so has each worker's slot.
JOB, TASKS, FIRST_ARGUMENT, SECOND_ARGUMENT, FUNCTION, CONTEXT = range(6)
UNFINISHED = 16
CALLER_STATE = 32
THREAD_COUNT = 33
WORKER_SLOTS = 48
WORKER_SLOT_SIZE = 16
UNCLAIMED, IS_RUNNING = range(2)  # These are positions within a worker's slot.

# These are the values of CALLER_STATE. While the caller is in Python, the workers wait for about a millisecond.
STOPPING, IN_PYTHON, IN_KERNEL = range(3)
_SPINS_BEFORE_YIELDING = 4000
_SPINS_BEFORE_LEAVING = 7000


@inlined
def set_task_function(queue: Array, closure: tuple[int, int]) -> None:
    """Name the kernel `(workspace, thread, task)` that does the tasks of the coming jobs."""
    queue[FUNCTION], queue[CONTEXT] = closure


@inlined
def _first_task(queue: Array, thread: int) -> int:
    return int(queue[TASKS] * thread // queue[THREAD_COUNT])


@routine
def _do_a_task(queue: Array, thread: int) -> bool:
    """Claim and do one task: this thread's next, or else another thread's. Return False if none was left."""
    for step in range(queue[THREAD_COUNT]):
        owner = (thread + step) % queue[THREAD_COUNT]
        counter = WORKER_SLOTS + WORKER_SLOT_SIZE * owner + UNCLAIMED
        unclaimed = atomic_load(queue, counter)
        if unclaimed > 0:
            if compare_and_swap(queue, counter, unclaimed, unclaimed - 1):
                call_back(queue[FUNCTION], queue[CONTEXT], thread, _first_task(queue, owner + 1) - unclaimed)
                atomic_add(queue, UNFINISHED, -1)
            return True
    return False


@routine
def run(queue: Array, job: int, tasks: int, first_argument: int, second_argument: int) -> None:
    """Post a job, and work at it until it is done."""
    queue[JOB] = job
    queue[TASKS] = tasks
    queue[FIRST_ARGUMENT] = first_argument
    queue[SECOND_ARGUMENT] = second_argument
    if tasks == 1:  # Another core would first have to fetch the task's data.
        call_back(queue[FUNCTION], queue[CONTEXT], 0, 0)
        return
    atomic_add(queue, UNFINISHED, tasks)
    for thread in range(queue[THREAD_COUNT] - 1, -1, -1):
        assigned = _first_task(queue, thread + 1) - _first_task(queue, thread)
        atomic_add(queue, WORKER_SLOTS + WORKER_SLOT_SIZE * thread + UNCLAIMED, assigned)
    spins = 0
    while _do_a_task(queue, 0) or atomic_load(queue, UNFINISHED):
        spins += 1
        if spins > tasks + _SPINS_BEFORE_YIELDING:
            yield_core()


@kernel
def worker_loop(queue: Array, thread: int) -> None:
    """Do tasks until the caller stops the workers or stays in Python too long. Then mark this slot as free."""
    spins = 0
    while atomic_load(queue, CALLER_STATE) != STOPPING and spins < _SPINS_BEFORE_LEAVING:
        if _do_a_task(queue, thread):
            spins = 0
        else:
            spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            yield_core()
            if queue[CALLER_STATE] == IN_KERNEL:
                spins -= 1  # Waiting does not count while the caller is in a kernel, since more jobs will come.
    atomic_add(queue, WORKER_SLOTS + WORKER_SLOT_SIZE * thread + IS_RUNNING, -1)
