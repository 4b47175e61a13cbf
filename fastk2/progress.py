"""The time limit, the progress bar, and the notice that kernels are being compiled."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from fastk2.errors import InputError, positive_number
from fastk2_kernels.jit import compilation

Item = TypeVar("Item")

COMPILING = "fastk2 is compiling its kernels for this machine. That takes up to half a minute, and they are kept."

_BAR_AFTER = 0.5
"""Seconds of work before a bar appears."""


def _has_audience() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def announce_compilation() -> None:
    print(COMPILING, file=sys.stderr, flush=True)


compilation.on_first = lambda: announce_compilation() if _has_audience() else None


def _now() -> float:
    """Time stands still while kernels compile, so that a first run searches as long as any other."""
    return time.perf_counter() - compilation.seconds


class Clock:
    """Tells a search whether to go on, and shows how far it has come."""

    def __init__(self, time_limit: object = None, progress: object = None) -> None:
        if progress not in (None, True, False):
            raise InputError(f"progress must be True or False, not {progress!r}.")
        self.time_limit = None if time_limit is None else positive_number("time_limit", time_limit)
        self.cut_short = self.interrupted = False
        self._start = _now()
        self._deadline = self._start + (self.time_limit or math.inf)
        self._may_show = progress is not False
        self._bar: Any = None
        self._outer: Clock | None = None

    def inner(self) -> "Clock":
        """The clock of a search within this one: it has no bar and no time to use up, but the same deadline."""
        clock = Clock(progress=False)
        clock._deadline, clock._outer = self._deadline, self
        return clock

    @property
    def seconds(self) -> float:
        return _now() - self._start

    def running(self) -> bool:
        """Whether there is time left. Ask only when there is work left: a no marks the result as cut short."""
        self.cut_short = (
            self.cut_short or _now() >= self._deadline or not (self._outer is None or self._outer.running())
        )
        return not self.cut_short

    def chunks(self, total: int, size: int, unit: str) -> Iterator[range]:
        """Cut `range(total)` into pieces of up to `size` while there is time, and move the bar after each.

        They start small where a time limit or a bar wants something finished soon.
        """
        done, step = 0, 1 if self._deadline < math.inf or (self._may_show and _has_audience()) else size
        while done < total and self.running():
            yield range(done, min(done + step, total))
            done, step = min(done + step, total), min(2 * step, size)
            self.show(done, total, unit)

    def stopping_all(self, work: Callable[[Item], None]) -> Callable[[Item], None]:
        """`work` for several threads: an error or Ctrl-C in one ends the inner searches of the others."""

        def guarded(item: Item) -> None:
            try:
                work(item)
            except BaseException:
                self.cut_short = True
                raise

        return guarded

    def show(self, done: float, total: float | None, unit: str, note: str = "") -> None:
        """Move the bar."""
        if self._bar is None:
            if not self._may_show or self.seconds < _BAR_AFTER:
                return
            if not _has_audience():
                self._may_show = False
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(initial=done, total=total, unit=f" {unit}", leave=False, dynamic_ncols=True, miniters=0)
        self._bar.total = total
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._may_show = None, False

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let Ctrl-C end the block as the time limit would, for an outermost search with a best result so far."""
        try:
            yield
        except KeyboardInterrupt:
            if self._outer is not None:
                raise
            self.cut_short = self.interrupted = True
