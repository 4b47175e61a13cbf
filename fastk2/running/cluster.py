"""What is particular to Dask.

A job's data travels as a worker plugin, not as scattered data. The scheduler keeps it and hands it once to every
worker, also to one that joins or restarts later. So no death loses it, and no task is tied to the worker that has it.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import distributed

from fastk2.errors import InputError
from fastk2.running.worker import deliver, forget

PIECE_BYTES = 256 << 20
"""One message holds 2 GB at most."""
CONNECT_SECONDS = 10


class _Piece(distributed.WorkerPlugin):
    def __init__(self, job: str, number: int, content: bytes) -> None:
        self.job, self.number, self.content = job, number, content

    def setup(self, worker: Any) -> None:
        deliver(self.job, self.number, self.content)
        self.content = b""

    def teardown(self, worker: Any) -> None:
        forget(self.job)


@contextlib.contextmanager
def delivering(client: Any, job: str, parcel: bytes) -> Iterator[int]:
    """Keep `parcel` on all workers during the block. Yields the number of its pieces."""

    def left_by_dead_clients(dask_scheduler: Any) -> list[str]:
        ours = [name for name in dask_scheduler.worker_plugins if name.startswith("fastk2 ")]
        return [name for name in ours if name.split(maxsplit=3)[-1] not in dask_scheduler.clients]

    def withdraw(name: str) -> None:
        with contextlib.suppress(Exception):  # the scheduler drops it even if a worker has died, or never had it
            client.unregister_worker_plugin(name)

    for stale in client.run_on_scheduler(left_by_dead_clients):
        withdraw(stale)
    starts = range(0, len(parcel), PIECE_BYTES)
    with contextlib.ExitStack() as stack:
        for number, start in enumerate(starts):
            name = f"fastk2 {job} {number} {client.id}"
            stack.callback(withdraw, name)
            with contextlib.suppress(OSError):  # a worker died meanwhile: its successor gets the piece as it joins
                client.register_plugin(_Piece(job, number, parcel[start : start + PIECE_BYTES]), name=name)
        yield len(starts)


def connect(address: str) -> contextlib.AbstractContextManager[Any]:
    """A client of the scheduler at `address`."""
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Give the address that `dask scheduler` prints."
        ) from None
