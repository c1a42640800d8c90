"""Spread pure computation over forked processes.

The standard library's pools are not used because they hang or leave workers behind when a process
is killed. docs/internals/figures.md has the comparison.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from wheelcheck.support.errors import WheelcheckError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside_worker = False


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def fork_map(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """`[work(item) for item in items]` on up to `jobs` processes."""
    results = dict(as_finished(work, items, jobs))
    return [results[index] for index in range(len(items))]


def as_finished(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    meanwhile: Callable[[], None] | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield `(index, work(items[index]))` in the order that the results arrive.

    Workers inherit `work` and `items`, memory maps included, so only results are pickled. This
    process calls `meanwhile` while each worker is busy with its first item.
    """
    count = min(jobs, len(items))
    if min(jobs, count + bool(meanwhile)) < 2 or _inside_worker or sys.platform != "linux":
        if meanwhile:
            meanwhile()
        yield from enumerate(map(work, items))
        return

    from multiprocessing.connection import Pipe, wait

    waiting = iter(range(len(items)))
    workers: dict[Connection[Any, Any], int] = {}
    try:
        for _ in range(count):
            parent_end, worker_end = Pipe()
            if (pid := os.fork()) == 0:
                _run_worker(work, items, worker_end, inherited=[parent_end, *workers])
            workers[parent_end] = pid
            worker_end.close()
            parent_end.send(next(waiting))
        if meanwhile:
            meanwhile()
        busy = list(workers)
        while busy:
            ready = wait(busy)
            for pipe in [pipe for pipe in busy if pipe in ready]:
                finished = _receive(pipe)
                if (index := next(waiting, None)) is None:
                    busy.remove(pipe)
                else:
                    pipe.send(index)
                yield finished
    finally:
        for pipe, pid in workers.items():
            pipe.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _receive(pipe: "Connection[Any, Any]") -> tuple[int, Any]:
    try:
        index, result, error = pipe.recv()
    except (EOFError, ConnectionError):
        raise WheelcheckError("a worker process was killed, perhaps for lack of memory") from None
    if error is not None:
        raise error
    return index, result


def _run_worker(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    pipe: "Connection[Any, Any]",
    inherited: list["Connection[Any, Any]"],
) -> None:
    """Work on the items that the parent names, until the parent closes the pipe or dies."""
    global _inside_worker
    _inside_worker = True
    try:
        for other in inherited:
            other.close()
        while True:
            index = pipe.recv()
            try:
                answer: tuple[int, Any, Any] = (index, work(items[index]), None)
            except Exception as error:
                answer = (index, None, error)
            pipe.send(answer)
    finally:
        os._exit(0)  # Never return into the parent's stack or flush its buffers.
