import asyncio
import json
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pytest
from distributed import Client, LocalCluster

import fastk2
from fastk2 import InputError, Knowledge
from fastk2.cli import main
from fastk2.progress import Clock
from fastk2.running import cluster
from fastk2.running.executors import hire
from fastk2.scores import Custom

TIMINGS = ("seconds", "threads")


@pytest.fixture(scope="module")
def client():
    workers = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 1},
        silence_logs=50,
    )
    with workers, Client(workers, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["threads", "processes", "client", "any other"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(3) as pool:
            yield pool
    elif request.param == "any other":
        yield request.getfixturevalue("client").get_executor()
    else:
        yield request.getfixturevalue(request.param)


def facts(result):
    return result.dag, result.score, result.extras(), result.cut_short


def untimed(experiment):
    return [{key: value for key, value in row.items() if key not in TIMINGS} for row in experiment.runs]


def plugins(client):
    return client.run_on_scheduler(lambda dask_scheduler: [n for n in dask_scheduler.worker_plugins if "fastk2" in n])


def test_results_equal_those_of_one_process(executor, data, network, tmp_path):
    knowledge = Knowledge(required=[("v0", "v1")], tiers=[["v2"], ["v3"]])
    for call in [
        partial(fastk2.restarts, data, 300, select="bic", seed=4, knowledge=knowledge, max_parents=2),
        partial(fastk2.restarts, data, orders=[data.names, data.names[::-1]] * 3),
        partial(fastk2.bootstrap, data, 40, order=data.names, resample="half", start=[("v0", "v1")]),
        partial(fastk2.bootstrap, data, 6, restarts=4, knowledge=knowledge),
    ]:
        assert facts(call(executor=executor)) == facts(call())
    grid = {"data": [network, data], "rows": [50, 200], "seeds": 6, "methods": [{"method": "k2", "order": "random"}]}
    shared = fastk2.experiment(grid, tmp_path / "shared", executor=executor, plots=False)
    assert untimed(shared) == untimed(fastk2.experiment(grid, tmp_path / "alone", plots=False))
    assert {(row["threads"], row["error"]) for row in shared.runs} == {(1, None)}


def test_a_workers_error_reaches_the_caller(executor, data):
    with pytest.raises(InputError, match="Did you mean 'max_parents'"):
        fastk2.bootstrap(data, 4, "k2", max_parent=1, executor=executor)


def test_the_time_limit_ends_a_shared_job(executor, data):
    result = fastk2.restarts(data, 10**12, time_limit=0.2, executor=executor)
    assert result.cut_short
    assert not len(result.scores) or result.dag == fastk2.k2(data, result.order).dag


class Counted:
    """Unpickles as a `Start` whose tasks return their worker's pid, and leaves a file each time."""

    def __init__(self, folder):
        self.code = (
            f"__import__('tempfile').mkdtemp(dir={str(folder)!r}) and (lambda: lambda _: __import__('os').getpid())"
        )

    def __reduce__(self):
        return eval, (self.code,)


@pytest.mark.parametrize("executor", ["processes", "client"], indirect=True)
def test_the_data_travels_once_to_each_worker(executor, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PIECE_BYTES", 100)
    pids = []
    with hire(executor, Counted(tmp_path)) as crew:
        submit, with_data = crew._submit, []
        crew._submit = lambda task, asked: with_data.append(asked) or submit(task, asked)
        crew.run(iter(range(30)), lambda _, pid: pids.append(pid), Clock(progress=False))
    assert (len(pids), any(with_data)) == (30, False)
    assert len(list(tmp_path.iterdir())) == len(set(pids))


def test_a_function_that_cannot_travel_is_refused(processes, data):
    with pytest.raises(InputError, match="top level of a module"):
        fastk2.restarts(data, 2, score=Custom(lambda counts: -counts.size), executor=processes)


def test_a_shutdown_that_cancels_the_tasks_ends_the_job():
    with ThreadPoolExecutor(1) as pool, hire(pool, lambda: str) as crew:
        busy = threading.Event()
        pool.submit(busy.wait)

        def tasks():
            yield 1
            pool.shutdown(wait=False, cancel_futures=True)
            busy.set()

        with pytest.raises(InputError, match="stopped working"):
            crew.run(tasks(), print, Clock(5, progress=False), grace=0)


def test_an_asynchronous_client_is_refused(client, data):
    async def call():
        async with Client(client.scheduler.address, asynchronous=True, set_as_default=False) as other:
            fastk2.restarts(data, 2, executor=other)

    with pytest.raises(InputError, match="asynchronous"):
        asyncio.run(call())


def test_the_cluster_keeps_nothing_of_a_job_or_of_a_dead_client(client, data):
    with Client(client.scheduler.address, set_as_default=False) as dying:
        dying.register_plugin(cluster._Piece("job", 0, b"data"), name=f"fastk2 job 0 {dying.id}")
    while dying.id in client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.clients)):
        time.sleep(0.01)
    assert plugins(client)
    fastk2.restarts(data, 5, executor=client)
    assert not plugins(client)
    assert not any(client.run(lambda: list(__import__("fastk2.running.worker").running.worker._delivered)).values())


def test_the_command_line_takes_a_scheduler(client, tmp_path, capsys):
    command, shared = ["learn", "@example", "--restarts", "20", "--json"], ["--scheduler", client.scheduler.address]
    assert main(command) == main(command + shared) == 0
    alone, together = (json.loads(line)["scores"] for line in capsys.readouterr().out.splitlines())
    assert alone == together
    (tmp_path / "mine.py").write_text("import os\ndef where(*_): raise RuntimeError(os.getpid())")
    (tmp_path / "grid.toml").write_text('data = "@example"\nmethods = "mine:where"')
    assert main(["experiment", str(tmp_path / "grid.toml"), *shared]) == 0
    printed = capsys.readouterr().err
    assert any(f"RuntimeError: {pid}\n" in printed for pid in client.run(os.getpid).values())


def test_killing_every_worker_midway_changes_nothing(client, data, tmp_path):
    path, pids, killed = tmp_path / "checkpoint.jsonl", list(client.run(os.getpid).values()), threading.Event()
    marker = tmp_path / "killed"

    def likeliest(counts):
        return counts.max(axis=1).sum() - counts.size

    def stalling(counts):
        """Holds the first workers up once some runs are stored, so that they die in the middle of a task."""
        if os.getpid() in pids and path.read_bytes().count(b"\n") > 2:
            marker.touch()
            time.sleep(60)
        return likeliest(counts)

    def kill():
        while not marker.exists():
            if killed.wait(0.01):
                return
        for pid in pids:
            os.kill(pid, signal.SIGKILL)

    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 3))
    with ThreadPoolExecutor(1) as killer:
        killer.submit(kill)
        try:
            result = fastk2.bootstrap(
                data, 24, order=data.names, score=Custom(stalling), executor=client, checkpoint=path
            )
        finally:
            killed.set()
    assert not set(pids) & set(client.run(os.getpid).values())
    assert facts(result) == facts(fastk2.bootstrap(data, 24, order=data.names, score=Custom(likeliest)))


def test_a_run_that_kills_its_worker_is_recorded_and_the_rest_go_on(client, data, tmp_path):
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))

    def crash(data, scorer, seed, time_limit):
        return os._exit(1) if seed == 1 else []

    result = fastk2.experiment({"data": data, "seeds": 5, "methods": crash}, tmp_path, executor=client, plots=False)
    assert len(result.runs) == 5
    assert [(row["seed"], row["error"].split(":")[0]) for row in result.failed] == [(1, "KilledWorker")]
