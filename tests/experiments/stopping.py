"""Ending a search at a chosen step, with no real clock."""

import itertools

from fastk2 import progress


def tick_at_each_look(monkeypatch):
    """Make time pass by a second whenever a clock is read, so that a time limit counts steps."""
    monkeypatch.setattr(progress, "_now", itertools.count().__next__)


def interrupt_call(monkeypatch, owner, name, number):
    """Press Ctrl-C at the start of one call of a method, counted from 1."""
    method, calls = getattr(owner, name), itertools.count(1)

    def interrupted(*arguments, **keywords):
        if next(calls) == number:
            raise KeyboardInterrupt
        return method(*arguments, **keywords)

    monkeypatch.setattr(owner, name, interrupted)
