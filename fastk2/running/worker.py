"""A worker's side of a job: it unpacks the data once, and keeps its caches from one task to the next."""

import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

Start = Callable[[], Callable[[Any], Any]]
"""Holds a job's data, and makes the function that does its tasks. One thread at a time calls that function."""


class Hands:
    """Does tasks on any number of threads, each with a function of its own."""

    def __init__(self, start: Start) -> None:
        self._start, self._idle = start, list[Callable[[Any], Any]]()

    def __call__(self, task: Any) -> Any:
        try:
            work = self._idle.pop()
        except IndexError:
            work = self._start()
        outcome = work(task)
        self._idle.append(work)
        return outcome


_lock = threading.Lock()
_delivered: dict[str, dict[int, bytes]] = {}
_unpacked: dict[str, Hands] = {}


def deliver(job: str, number: int, piece: bytes) -> None:
    """Hold one piece of a job's pickled `Start` until `forget`."""
    _delivered.setdefault(job, {})[number] = piece


def forget(job: str) -> None:
    _delivered.pop(job, None)
    _unpacked.pop(job, None)


def perform(job: str, source: int | Path | bytes, task: Any) -> Any:
    """Do one task. Return None if the job's `Start` has not come, so that the task is sent again with it.

    `source` is the pickled `Start`, a file that holds it, or the number of pieces in which it is delivered.
    """
    with _lock:
        if (hands := _unpacked.get(job)) is None:
            if isinstance(source, int):
                if len(pieces := _delivered.get(job, {})) < source:
                    return None
                source = b"".join(pieces.pop(number) for number in range(source))
            # Only Dask tells a worker that a job has ended. Elsewhere, newer jobs push it out.
            for ended in [other for other in list(_unpacked) if other not in _delivered][:-1]:
                forget(ended)
            hands = _unpacked[job] = Hands(pickle.loads(source.read_bytes() if isinstance(source, Path) else source))
    return hands(task)
