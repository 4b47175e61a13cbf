"""Running a job's tasks in this process, on a `concurrent.futures.Executor` or on a Dask cluster."""

import contextlib
import math
import pickle
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent import futures
from pathlib import Path
from typing import Any

from fastk2.errors import InputError
from fastk2.progress import Clock
from fastk2.running.worker import Hands, Start, perform
from fastk2_kernels.threads import available_cores

Keep = Callable[[Any, Any], None]
"""Takes a task and its outcome, which is never None."""

_POLL = 0.1
_RECOUNT = 2.0
_RESUME = "Run the same again: an experiment, or a job with checkpoint= (--checkpoint), resumes where it stopped."


def check_executor(executor: object) -> None:
    if not (executor is None or isinstance(executor, futures.Executor) or _is_client(executor)):
        raise InputError(f"executor must be a concurrent.futures.Executor or a Dask Client, not {executor!r}.")
    if _is_client(executor) and getattr(executor, "asynchronous", False):
        raise InputError("The Dask Client is asynchronous, but fastk2 blocks. Give one without asynchronous=True.")


def _is_client(executor: object) -> bool:
    return "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client)


class Crew:
    """Those who do one job's tasks. This plain one is the calling thread."""

    slots = 1
    """How many tasks can run at once."""

    def __init__(self, start: Start) -> None:
        self._hands = Hands(start)

    def run(
        self, tasks: Iterator[Any], keep: Keep, clock: Clock, grace: float = math.inf, fatal: Keep | None = None
    ) -> None:
        """Do tasks while there is time, and `keep` each outcome as it comes. A task is drawn only when it is needed.

        Once the time is up, running tasks get `grace` seconds to end. `fatal` hears of a task during which workers
        keep dying. Without it, that is an error.
        """
        for task in tasks:
            if not clock.running():
                return
            keep(task, self._hands(task))


class _Pool(Crew):
    """An executor, kept two tasks a slot ahead. `submit` takes a task, and whether the data must go with it."""

    def __init__(self, submit: Callable[[Any, bool], futures.Future[Any]], count_slots: Callable[[], int]) -> None:
        self._submit, self._count_slots, self._counted = submit, count_slots, -math.inf

    def run(
        self, tasks: Iterator[Any], keep: Keep, clock: Clock, grace: float = math.inf, fatal: Keep | None = None
    ) -> None:
        pending: dict[futures.Future[Any], Any] = {}

        def collect() -> None:
            futures.wait(pending, _POLL, futures.FIRST_COMPLETED)
            done = [future for future in pending if future.done()]  # `wait` overlooks those that a shutdown cancels
            for future in sorted(done, key=lambda future: future.cancelled() or future.exception() is not None):
                task = pending.pop(future)
                if type(future.exception()).__name__ == "KilledWorker":
                    (fatal or _refuse_killer)(task, future.exception())
                elif (outcome := future.result()) is not None:
                    keep(task, outcome)
                else:
                    pending[self._submit(task, True)] = task

        try:
            while True:
                if time.monotonic() - self._counted > _RECOUNT:
                    self.slots, self._counted = max(self._count_slots(), 1), time.monotonic()
                while len(pending) < 2 * self.slots and (task := next(tasks, None)) is not None and clock.running():
                    pending[self._submit(task, False)] = task
                if not pending or not clock.running():
                    break
                collect()
            end = time.monotonic() + grace
            while pending and time.monotonic() < end:
                collect()
        except (futures.BrokenExecutor, futures.CancelledError, OSError) as error:
            raise InputError(f"The executor stopped working ({error!r}). {_RESUME}") from error
        finally:
            for future in pending:
                future.cancel()


def _refuse_killer(task: object, error: BaseException | None) -> None:
    raise InputError(f"Workers keep dying during one task. Give them more memory. {_RESUME}") from error


@contextlib.contextmanager
def hire(executor: Any, start: Start) -> Iterator[Crew]:
    """The crew for one job. `start` holds the data, and travels once to each worker."""
    if executor is None:
        yield Crew(start)
        return
    if isinstance(executor, futures.ThreadPoolExecutor):
        hands = Hands(start)
        yield _Pool(lambda task, _: executor.submit(hands, task), lambda: _size(executor))
        return
    job, client, parcel = uuid.uuid4().hex, executor if _is_client(executor) else None, _pickled(start, executor)
    source: int | Path = 1  # where nothing can be delivered ahead, each worker asks for it
    with contextlib.ExitStack() as stack:
        if client is not None:
            from fastk2.running.cluster import delivering

            source, executor = stack.enter_context(delivering(client, job, parcel)), client.get_executor(pure=False)
        elif isinstance(executor, futures.ProcessPoolExecutor):
            source = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fastk2-")), "job")
            try:
                source.write_bytes(parcel)
            except OSError as error:
                raise InputError(f"Cannot write {source}: {error.strerror}. Make room, or set TMPDIR.") from error
        yield _Pool(
            lambda task, with_data: executor.submit(perform, job, parcel if with_data else source, task),
            lambda: _size(executor) if client is None else sum(client.nthreads().values()),
        )


def _size(executor: futures.Executor) -> int:
    return getattr(executor, "_max_workers", None) or available_cores()


def _pickled(start: Start, executor: object) -> bytes:
    try:
        if not _is_client(executor):
            return pickle.dumps(start, protocol=5)
        import cloudpickle

        return bytes(cloudpickle.dumps(start, protocol=5))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"The job cannot be sent to the workers: {error}. Define your function at the top level of a module."
        ) from error
