"""What every learner shares: its options, checked once, and the making of its result."""

from collections.abc import Mapping
from types import TracebackType
from typing import Any, Self, TypedDict, TypeVar

from fastk2.data.dataset import Dataset, as_dataset
from fastk2.errors import unknown, whole_number
from fastk2.graph.dag import Dag, Graph
from fastk2.graph.knowledge import Knowledge
from fastk2.progress import Clock
from fastk2.scores import DEFAULT, Score, as_score
from fastk2.scoring.engine import Engine, as_threads
from fastk2.search.orders import as_order
from fastk2.search.result import Result
from fastk2.search.rules import Parents, as_rules

Kind = TypeVar("Kind", bound=Result)


class Options(TypedDict, total=False):
    """The keywords of every learner. docs/reference.md describes them."""

    score: str | Score | None
    max_parents: int | None
    knowledge: Knowledge | None
    start: Graph | None
    seed: int
    threads: int | None
    backend: str
    time_limit: float | None
    progress: bool | None


class Job:
    """One call of a learner. Use it in a `with`, which takes the progress bar down afterwards.

    `settings` are the learner's own keywords, for the result's record and for suggestions. A learner that runs another
    passes it two more `options`: `_clock`, its `clock.inner()`, and `_divisor` as in `Engine`.
    """

    def __init__(
        self,
        method: str,
        data: Any,
        options: Mapping[str, Any],
        settings: Mapping[str, Any] | None = None,
        *,
        order: Any = None,
        score: str = DEFAULT,
        complete: bool = True,
    ) -> None:
        for key in options.keys() - Options.__optional_keys__ - {"_clock", "_divisor"}:
            raise unknown(f"option of {method}", key, sorted([*Options.__optional_keys__, *(settings or ())]))
        self.method, self.options, self.settings = method, options, settings or {}
        self.clock: Clock = options.get("_clock") or Clock(options.get("time_limit"), options.get("progress"))
        self.score = as_score(score if options.get("score") is None else options["score"])
        self.seed = whole_number("seed", options.get("seed", 0))
        self.threads = as_threads(options.get("threads"))
        self.data = as_dataset(data)
        if complete:
            self.data.require_complete(method)
        self.order = None if order is None else as_order(self.data, order)
        self.rules = as_rules(
            self.data, options.get("max_parents"), options.get("knowledge"), options.get("start"), self.order
        )
        self.backend: str = options.get("backend", "auto")
        self.backend_used: str | None = None
        self.families_scored = 0
        """By inner searches. This job's own engines are added to it."""
        self._counters: list[list[int]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.clock.close()

    def engine(
        self,
        work: float,
        score: Score | None = None,
        *,
        data: Dataset | None = None,
        divisor: int = 1,
        threads: int = 0,
    ) -> Engine:
        """An engine for the job's score and data, or others. `work` is about how many expansions a variable it does."""
        engine = Engine(
            data or self.data,
            score or self.score,
            threads=threads or self.threads,
            backend=self.backend,
            order=self.rules.by_arity if self.order is None and score is None else self.order,
            work=work,
            seed=self.seed,
            divisor=self.options.get("_divisor", divisor),
        )
        self._counters.append(engine.counter)
        self.backend_used = self.backend_used or engine.backend.name
        return engine

    def inner_options(self, **changes: Any) -> dict[str, Any]:
        """The options for a learner that runs within this one."""
        shared = {key: value for key, value in self.options.items() if key not in ("time_limit", "progress")}
        return {**shared, "score": self.score, "_clock": self.clock.inner(), **changes}

    def absorb(self, inner: Result) -> bool:
        """Count an inner learner's work as this job's, and return whether it finished."""
        self.families_scored += inner.families_scored
        self.clock.cut_short |= inner.cut_short
        self.backend_used = self.backend_used or inner.backend
        return not inner.cut_short

    def graph_score(self, parents: Parents) -> float:
        """One graph's score on all the data."""
        if self.data.incomplete:
            from fastk2.search.structural_em import completed_score

            return completed_score(self, parents)
        return self.engine(0).graph_score(parents)

    def result(self, kind: type[Kind], parents: Parents, score: float, **extras: Any) -> Kind:
        """The result of class `kind`, whose own fields are `extras`."""
        rules, names = self.rules, self.data.names
        settings: dict[str, Any] = {"max_parents": rules.max_parents, "knowledge": rules.knowledge}
        settings["time_limit"] = self.clock.time_limit
        if self.order is not None:
            settings["order"] = [names[variable] for variable in self.order.tolist()]
        if self.options.get("start") is not None:
            settings["start"] = Dag.from_positions(names, rules.start).edges
        return kind(
            dag=Dag.from_positions(names, parents),
            score=float(score),
            method=self.method,
            criterion=self.score,
            data=self.data,
            seed=self.seed,
            options={key: value for key, value in {**settings, **self.settings}.items() if value is not None},
            backend=self.backend_used or "cpu",
            seconds=self.clock.seconds,
            families_scored=self.families_scored + sum(count for (count,) in self._counters),
            cut_short=self.clock.cut_short,
            interrupted=self.clock.interrupted,
            **extras,
        )
