"""Running kernels on every core. They release the GIL, so plain threads will do."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from lightweight._common import machine
from lightweight._common.progress import Advance, ignore

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_blas = cache(ThreadpoolController)


def blas_threads(count: int) -> AbstractContextManager[object]:
    """NumPy and SciPy each have a pool, whose idle threads spin and would starve ours."""
    return _blas().limit(limits=count)


def side_by_side(minor: Callable[[], _Task], major: Callable[[], _Result]) -> tuple[_Task, _Result]:
    """Both results. `minor`, which cannot fill the cores alone, runs beside `major`."""
    if machine.cores() == 1:
        return minor(), major()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(minor)
        second = major()
        return first.result(), second


def each(
    work: Callable[[_Task], _Result],
    tasks: Iterable[_Task],
    advance: Advance = ignore,
    threads: int | None = None,
) -> list[_Result]:
    """[work(task) for task in tasks]. An error or Ctrl-C drops the tasks not yet begun."""
    tasks, results = list(tasks), []
    threads = max(1, min(threads or machine.cores(), len(tasks)))
    with ThreadPoolExecutor(threads) as pool:
        try:
            for result in map(work, tasks) if threads == 1 else pool.map(work, tasks):
                results.append(result)
                advance(len(results) / len(tasks))
        finally:
            pool.shutdown(cancel_futures=True)
    return results
