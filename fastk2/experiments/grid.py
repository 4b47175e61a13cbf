"""Benchmark grids that resume."""

import contextlib
import importlib.util
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, listed, unknown
from fastk2.experiments.grid_file import Run, read_grid
from fastk2.experiments.tables import FORMATS, summarise, summary_lines, tidy_rows, write_table
from fastk2.experiments.trials import BATCH_SECONDS, Trials
from fastk2.output import PathLike
from fastk2.progress import Clock
from fastk2.running.executors import check_executor, hire
from fastk2.running.journal import Journal, Record, open_journal
from fastk2_kernels.threads import available_cores

JOURNAL = "journal.jsonl"
_PLOTS = {"accuracy.svg": ("shd", "held_out_loglik", "score"), "time.svg": ("seconds",)}
_DERIVED = (*(f"runs.{extension}" for extension in FORMATS), "summary.csv", *_PLOTS)


@dataclass(frozen=True, repr=False)
class Experiment:
    """The results of a grid. It prints as its summary table."""

    runs: list[Record]
    """One row for each run that has ended, in the grid's order. `pandas.DataFrame` takes it as it is."""
    summary: list[Record]
    """The means over the seeds."""
    folder: Path
    files: list[Path]
    new: int
    """How many runs this call did. The others were on disk."""
    left: int
    """How many the time limit or Ctrl-C left undone."""
    interrupted: bool
    notes: list[str]

    @property
    def failed(self) -> list[Record]:
        return [row for row in self.runs if row["error"] is not None]

    def lines(self) -> list[str]:
        """The summary table and the counts, without the notes."""
        counts = f"{len(self.runs):,} runs in {self.folder}: {self.new:,} new, {len(self.failed):,} failed."
        rest = [f"Cut short with {self.left:,} left. Run the same again to resume."] if self.left else []
        return [*summary_lines(self.summary), "", counts, *rest]

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *(f"Note: {note}" for note in self.notes)])


def experiment(
    grid: Any,
    output: PathLike | None = None,
    *,
    executor: Any = None,
    format: str | None = None,
    plots: bool = True,
    retry_failed: bool = False,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Experiment:
    """Do the runs of a grid that the folder `output` lacks, and write the tables and plots of all of them there.

    `grid` is a TOML file, or a dict with the same keys: see docs/experiments.md. `format` is "csv" or "parquet". After
    `time_limit` seconds no further run starts. A run that failed is done again only with `retry_failed`.
    """
    clock = Clock(time_limit, progress)
    check_executor(executor)
    runs, default_output, default_format = read_grid(grid)
    if (format := format or default_format) not in FORMATS:
        raise unknown("format", format, FORMATS)
    folder = _claim(default_output if output is None else Path(output))
    with open_journal(folder / JOURNAL, "experiment", {}) as journal, contextlib.closing(clock):
        by_key = {run.key: run for run in runs}
        records = {record["run"]: record for record in journal.records() if record.get("run") in by_key}
        waiting = [
            run for key, run in by_key.items() if key not in records or (retry_failed and "error" in records[key])
        ]
        dealer = _Dealer(waiting, journal, records, clock)
        if waiting:
            with clock.interruptible():
                dealer.run(executor)
        rows = tidy_rows(runs, records)
        summary, notes = summarise(rows), _notes(runs, rows)
        files = _write(folder, format, rows, summary, plots, notes)
    return Experiment(rows, summary, folder, files, dealer.done, len(waiting) - dealer.done, clock.interrupted, notes)


class _Dealer:
    """Deals runs out, and records them as they end."""

    def __init__(self, runs: list[Run], journal: Journal, records: dict[str, Record], clock: Clock) -> None:
        self.runs, self.journal, self.records, self.clock = runs, journal, records, clock
        self.done = 0
        self._waiting, self._suspects = deque(range(len(runs))), list[int]()
        self._seconds: dict[tuple[Any, ...], float] = {}

    def run(self, executor: Any) -> None:
        with hire(executor, partial(Trials, self.runs, available_cores() if executor is None else 1)) as crew:
            while self._waiting and self.clock.running():
                tasks = self._batches(0 if executor is None else BATCH_SECONDS)
                crew.run(tasks, self._keep, self.clock, fatal=lambda numbers, _: self._suspects.extend(numbers))
            for number in self._suspects:  # alone, so that only a run that does kill its worker is blamed
                crew.run(iter([[number]]), self._keep, self.clock, fatal=self._blame)

    def _batches(self, seconds: float) -> Iterator[list[int]]:
        """A run goes alone unless it is known, from another seed, to be short."""
        while self._waiting:
            batch = [self._waiting.popleft()]
            room = seconds and seconds - self._cost(batch[0])
            while room > 0 and self._waiting and (room := room - self._cost(self._waiting[0])) > 0:
                batch.append(self._waiting.popleft())
            yield batch

    def _cost(self, number: int) -> float:
        return self._seconds.get(_but_for_seed(self.runs[number]), BATCH_SECONDS)

    def _keep(self, numbers: list[int], records: list[Record]) -> None:
        for number, record in zip(numbers, records, strict=False):
            self.journal.append(record)
            self.records[record["run"]] = record
            self._seconds[_but_for_seed(self.runs[number])] = record.get("seconds", BATCH_SECONDS)
            self.done += 1
        self._waiting.extendleft(reversed(numbers[len(records) :]))
        self.clock.show(self.done, len(self.runs), "runs")

    def _blame(self, numbers: list[int], error: BaseException) -> None:
        message = "KilledWorker: Its worker died each time, from a crash or for lack of memory."
        self._keep(numbers, [{"run": self.runs[numbers[0]].key, "error": message}])


def _but_for_seed(run: Run) -> tuple[Any, ...]:
    return run.source, run.rows, run.contender, run.backend


def _claim(folder: Path | None) -> Path:
    """Make the folder, unless it has files that are not ours to overwrite."""
    if folder is None:
        raise InputError("A grid that is not a file needs a folder for its results. Give output=.")
    foreign = [name for name in _DERIVED if (folder / name).exists()]
    if foreign and not (folder / JOURNAL).exists():
        raise InputError(f"{folder} has {listed(foreign)} but is no experiment's folder. Choose another.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from None
    return folder


def _notes(runs: list[Run], rows: list[Record]) -> list[str]:
    sources = dict.fromkeys(run.source for run in runs)
    notes = [f"{s.name}: {note}" for s in sources if isinstance(s.origin, Dataset) for note in s.origin.notes]
    if failed := [row for row in rows if row["error"] is not None]:
        first = failed[0]
        notes.append(
            f"Runs that failed are tried again only with retry_failed= (--retry-failed). The first of {len(failed):,} "
            f"is {first['method']} on {first['data']}: {first['error']}"
        )
    if len(versions := dict.fromkeys(row["version"] for row in rows if row["version"])) > 1:
        notes.append(f"The runs were made by fastk2 {', '.join(versions)}. For one version alone, use a new folder.")
    setups = {(row["method"], row["options"], row["machine"], row["threads"]) for row in rows if row["machine"]}
    if len(setups) > len({setup[:2] for setup in setups}):
        notes.append("The times of one method are from several machines or numbers of threads. Each row says which.")
    return notes


def _write(
    folder: Path, format: str, rows: list[Record], summary: list[Record], plots: bool, notes: list[str]
) -> list[Path]:
    """Write what is derived from the journal, and remove what an earlier grid left of it."""
    files = []
    if rows:
        files += [folder / f"runs.{format}", folder / "summary.csv"]
        write_table(rows, files[0])
        write_table(summary, files[1])
    if plots and any(row["error"] is None for row in rows):
        if importlib.util.find_spec("matplotlib") is None:
            notes.append("The plots need matplotlib. Install it with: pip install matplotlib")
        else:
            from fastk2.experiments.plots import plot

            for name, measures in _PLOTS.items():
                files.append(folder / name)
                plot(summary, measures, files[-1])
    for name in _DERIVED:
        if folder / name not in files:
            (folder / name).unlink(missing_ok=True)
    return files
