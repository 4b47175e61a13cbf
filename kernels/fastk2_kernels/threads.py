"""Running kernels side by side."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a fork leaves its parent's threads behind."""
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="fastk2")


def share_of(items: int, threads: int, most: int) -> int:
    """How many items to give a call, so that every thread gets some, and no call over `most` unless that is 0."""
    return max(min(-(-items // threads), most), 1)


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the one before is in use. None ends them."""
    following = _pool(os.getpid()).submit(next, items, None)
    while (item := following.result()) is not None:
        following = _pool(os.getpid()).submit(next, items, None)
        yield item


def for_each(work: Callable[[Item], object], items: Sequence[Item], threads: int) -> None:
    """Call `work` on every item, on up to `threads` threads, the caller's among them.

    After an error or Ctrl-C no further item starts, and those that are running end before it is raised.
    """
    if threads == 1 or len(items) == 1:
        for item in items:
            work(item)
        return
    waiting = list(reversed(items))

    def drain() -> None:
        while True:
            try:
                item = waiting.pop()
            except IndexError:
                return
            work(item)

    others = [_pool(os.getpid()).submit(drain) for _ in range(min(threads, len(items)) - 1)]
    try:
        drain()
    finally:
        waiting.clear()
        others = [other for other in others if not other.cancel()]
        wait(others)
    for other in others:
        other.result()
