"""Threads for kernels. Their number is numba's: NUMBA_NUM_THREADS or `numba.set_num_threads`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

_CHUNKS_PER_THREAD = 8  # enough to even out rows of unequal cost


def thread_count() -> int:
    """How many threads the caller may use. Inside a chunk it is one."""
    return int(numba.get_num_threads())


def run_in_chunks(work: Callable[[slice], object], size: int, *, grain: int) -> None:
    """Call `work` on slices that cover range(size), over all threads.

    `grain` is the number of rows that is worth a thread, about half a millisecond of work.
    The slices depend on the thread count, so a row's result must not depend on its slice.
    """
    if size < 2 * grain or (threads := thread_count()) == 1:
        work(slice(0, size))
        return
    count = min(size // grain, threads * _CHUNKS_PER_THREAD)
    chunks = [slice(size * i // count, size * (i + 1) // count) for i in range(count)]
    with ThreadPoolExecutor(threads, initializer=numba.set_num_threads, initargs=(1,)) as pool:
        for _ in pool.map(work, chunks):
            pass
