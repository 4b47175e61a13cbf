import json
import resource

import numpy as np
import pytest

import fastk2
from fastk2 import InputError, Knowledge
from fastk2.cli import main
from fastk2.running.journal import open_journal
from fastk2.scores import Custom
from fastk2.search.restarts import Runner
from tests.experiments.stopping import interrupt_call, tick_at_each_look


def facts(result):
    return result.dag, result.score, result.extras(), result.cut_short


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.jsonl"


@pytest.fixture(params=["restarts", "bootstrap of k2", "bootstrap"])
def job(request, data):
    if request.param == "restarts":
        return lambda n, **options: fastk2.restarts(data, n, select="bic", threads=1, **options)
    settings = {"method": "hill_climb"} if request.param == "bootstrap" else {"order": data.names}
    return lambda n, **options: fastk2.bootstrap(data, n, threads=1, **settings, **options)


def test_a_checkpoint_cut_anywhere_resumes_to_the_same_result(job, path):
    expected = facts(job(12))
    assert facts(job(12, checkpoint=path)) == expected
    whole = path.read_bytes()
    ends = [place for place, byte in enumerate(whole) if byte == ord("\n")]
    assert len(ends) > 2
    for length in [0, 5, *(end + step for end in ends for step in (-20, 0, 1))]:
        path.write_bytes(whole[:length])
        assert facts(job(12, checkpoint=path)) == expected
        kept = whole[: whole.rfind(b"\n", 0, length) + 1]
        chunks = [json.loads(line) for line in path.read_text().splitlines()[1:]]
        assert path.read_bytes().startswith(kept)
        assert [i for chunk in chunks for i in range(chunk["first"], chunk["stop"])] == list(range(12))


def test_a_checkpoint_serves_more_runs_and_fewer(job, path):
    for n in 10, 30, 7, 30:
        assert facts(job(n, checkpoint=path)) == facts(job(n))
    before = path.read_bytes()
    job(30, checkpoint=path)
    assert path.read_bytes() == before


def test_calls_with_a_time_limit_add_up(job, path, monkeypatch):
    expected = facts(job(40))
    tick_at_each_look(monkeypatch)
    results = [job(40, checkpoint=path, time_limit=60)]
    while results[-1].cut_short and len(results) < 45:
        results.append(job(40, checkpoint=path, time_limit=60))
    assert results[0].cut_short
    assert facts(results[-1]) == expected


def test_ctrl_c_and_a_full_disk_lose_nothing(data, path, monkeypatch):
    expected = facts(fastk2.restarts(data, 300))
    interrupt_call(monkeypatch, Runner, "run", 3)
    cut = fastk2.restarts(data, 300, checkpoint=path, threads=1)
    assert cut.interrupted
    assert cut.extras() == fastk2.restarts(data, len(cut.scores)).extras()
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 100, limits[1]))
    try:
        with pytest.raises(InputError, match="Make room"):
            fastk2.restarts(data, 300, checkpoint=path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert facts(fastk2.restarts(data, 300, checkpoint=path)) == expected
    assert path.read_bytes().startswith(before)


def test_a_checkpoint_of_another_job_is_refused(data, path):
    fastk2.restarts(data, 5, checkpoint=path)
    before, edited = path.read_bytes(), data.codes.copy()
    edited[3, 7] = (edited[3, 7] + 1) % 3
    changes = {
        "seed": 1,
        "score": "k2:alpha=2",
        "select": "bic",
        "max_parents": 2,
        "knowledge": Knowledge(forbidden=[("v0", "v1")]),
        "start": [("v0", "v1")],
        "orders": [data.names] * 5,
    }
    for key, value in changes.items():
        with pytest.raises(InputError, match=f"differs in: {key}"):
            fastk2.restarts(data, 5, checkpoint=path, **{key: value})
    for other in data.with_codes(edited), data.with_codes(data.codes, np.full(data.n_rows, 2)):
        with pytest.raises(InputError, match="differs in: data"):
            fastk2.restarts(other, 5, checkpoint=path)
    with pytest.raises(InputError, match="differs in: call"):
        fastk2.bootstrap(data, 5, checkpoint=path)
    assert fastk2.restarts(data, 5, checkpoint=path, threads=1, backend="cpu", score="k2:alpha=1").families_scored == 0
    assert path.read_bytes() == before


def test_custom_scores_are_told_apart(data, path):
    def penalised(penalty):
        return Custom(lambda counts: counts.max(axis=1).sum() - penalty * counts.size)

    fastk2.restarts(data, 2, score=penalised(1), checkpoint=path)
    assert fastk2.restarts(data, 2, score=penalised(1), checkpoint=path).families_scored == 0
    with pytest.raises(InputError, match="differs in: score"):
        fastk2.restarts(data, 2, score=penalised(2), checkpoint=path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n0,1", "not a fastk2 checkpoint"),
        ("notes", "not a fastk2 checkpoint"),
        ('{"format":"fastk2 experiment","version":1}\n', "not a fastk2 checkpoint"),
        ('{"format":"fastk2 checkpoint","version":2}\nhalf', "later release"),
    ],
)
def test_other_files_are_left_alone(data, path, content, message):
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        fastk2.restarts(data, 5, checkpoint=path)
    assert path.read_text() == content


def test_a_checkpoint_has_one_writer(data, path):
    with open_journal(path, "checkpoint", {}), pytest.raises(InputError, match="Another fastk2 is writing"):
        fastk2.restarts(data, 5, checkpoint=path)


def test_a_checkpoint_of_version_1_opens(path):
    """Stored files must open in every later release, so this text must never be changed."""
    path.write_text(
        '{"format":"fastk2 checkpoint","version":1,"fastk2":"0.1.0","settings":{"call":"e1dd6363205be00bc8aa","dat'
        'a":"ebd9f5332d79b2db7e92","score":"2dca00764378eece4f8b","seed":"5feceb66ffc86f38d952","select":"2dca0076'
        '4378eece4f8b"}}\n'
        '{"first":0,"stop":1,"backend":"cpu","scores":[-11.51084329876591],"joined":[[0,1,1]],"leaders":[[-11.5108'
        "4329876591,[0,1],[[],[0]]]]}\n"
    )
    result = fastk2.restarts({"a": [0, 1] * 5, "b": [0, 1] * 5}, 1, checkpoint=path)
    assert (result.families_scored, len(result.dag.edges)) == (0, 1)


def test_the_command_line_resumes(path, capsys):
    command = ["learn", "@example", "--restarts", "9", "--json"]
    printed = []
    for extra in [], ["--checkpoint", str(path)], ["--checkpoint", str(path)]:
        assert main(command + extra) == 0
        printed.append(json.loads(capsys.readouterr().out)["scores"])
    assert printed[0] == printed[1] == printed[2]
    assert main([*command, "--seed", "1", "--checkpoint", str(path)]) == 2
    for flag in "--checkpoint", "--scheduler":
        assert main(["learn", "@example", "--method", "tabu", flag, str(path)]) == 2
        assert f"{flag} applies only to --bootstrap" in capsys.readouterr().err


def test_one_failed_output_loses_no_other(tmp_path, capsys):
    table = tmp_path / "table.csv"
    table.write_text("a\x01,b\n" + "x,u\ny,v\n" * 10)
    assert main(["learn", str(table), "-o", str(tmp_path / "g.graphml"), "-o", str(tmp_path / "g.txt")]) == 2
    printed = capsys.readouterr()
    assert "←" in printed.out
    assert "g.graphml" in printed.err
    assert len(fastk2.read_graph(tmp_path / "g.txt").edges) == 1
