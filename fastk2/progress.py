"""The time limit, the progress bar, and the notice that kernels are being compiled."""

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from typing import Any

from fastk2.errors import InputError, positive_number
from fastk2_kernels.jit import compilation

COMPILING = "fastk2 is compiling its kernels for this machine. That takes up to half a minute, and is done only once."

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

    def inner(self) -> "Clock":
        """The clock of a search within this one: it has no bar and no time to use up, but the same deadline."""
        clock = Clock(progress=False)
        clock._deadline = self._deadline
        return clock

    def absorb(self, inner: "Clock") -> bool:
        """Whether an inner search finished. If it was cut short, so is this one."""
        self.cut_short |= inner.cut_short
        self.interrupted |= inner.interrupted
        return not inner.cut_short

    @property
    def seconds(self) -> float:
        return _now() - self._start

    def running(self) -> bool:
        """Whether there is time left. Ask only when there is work left: a no marks the result as cut short."""
        self.cut_short = self.cut_short or _now() >= self._deadline
        return not self.cut_short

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
        """Let Ctrl-C end the block as the time limit would, for a search that has a best result so far."""
        try:
            yield
        except KeyboardInterrupt:
            self.cut_short = self.interrupted = True
