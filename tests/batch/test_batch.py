import itertools
import multiprocessing
import os
import shutil
import signal
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from programs import ADD, FLAT, glsl

import rendergraph as rg
from rendergraph.app.workers import take_seat

SIZE = (5, 3)
SHADER = """
Texture2D noise; cbuffer B { float number; float offset; uint rg_frame; };
float4 ps_main(float4 at : SV_Position) : SV_Target {
    return float4(number, offset, rg_frame, noise.Load(int3(at.xy, 0)).r);
}"""
NOISE = np.random.default_rng(0).random(SIZE[::-1], "f4")
COUNT = glsl("buffer B { uint total[]; }; void main() { total[0] += 1; }")


@pytest.fixture
def graph(tmp_path):
    (tmp_path / "shaders").mkdir()
    (tmp_path / "shaders/numbers.hlsl").write_text(SHADER)
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.image("baked", "r8")
    graph.fullscreen_pass("bake", FLAT, color="baked", bind={"color": (0.2, 0, 0, 0)}, once=True)
    graph.fullscreen_pass("numbers", tmp_path / "shaders/numbers.hlsl", color="screen")
    graph["noise"], graph["offset"] = rg.Texture(NOISE), -1
    return graph


def frames(count=None):
    """It reuses one array, and only some frames bind "offset"."""
    number = np.zeros((), "f4")
    for index in itertools.islice(itertools.count(), count):
        number[...] = 10 * index
        yield {"number": number} | ({"offset": index} if index % 3 == 0 else {})


def assert_right(results, count):
    assert len(results) == count
    for index, result in enumerate(results):
        expected = np.dstack(np.broadcast_arrays(10 * index, -1 if index % 3 else index, index, NOISE))
        np.testing.assert_array_equal(result["screen"], expected.astype("f4"), strict=True)


class Watched(Executor):
    def __init__(self, executor):
        self.executor, self.graphs_sent = executor, 0

    def submit(self, function, batch, attempt, setup, frames):
        self.graphs_sent += setup is not None
        return self.executor.submit(function, batch, attempt, setup, frames)


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_on_one_device(device, graph):
    batch = rg.render_batch(graph, SIZE, frames(50), read=["screen", "baked"], device=device)
    graph["offset"] = 99
    results = list(batch)
    assert_right(results, 50)
    assert list(results[49]) == ["screen", "baked"] and (results[49]["baked"] == 51).all()
    assert "number" not in graph
    assert list(rg.render_batch(graph, SIZE, [], device=device)) == []


@pytest.mark.parametrize("spread", [False, True])
def test_an_endless_batch_takes_only_a_few_frames_ahead(device, graph, pool, spread):
    taken = itertools.count()
    endless = (frame for frame, _ in zip(frames(), taken, strict=False))
    batch = rg.render_batch(graph, SIZE, endless, **{"executor": pool} if spread else {"device": device})
    assert_right(list(itertools.islice(batch, 100)), 100)
    batch.close()
    assert 100 < next(taken) <= 100 + (6 * 8 if spread else 2)


def test_workers_need_no_shader_files_and_get_the_graph_about_once(device, graph, pool, tmp_path):
    watched = Watched(pool)
    batch = rg.render_batch(graph, SIZE, frames(600), executor=watched)
    shutil.rmtree(tmp_path / "shaders")
    assert_right(list(batch), 600)
    assert 1 <= watched.graphs_sent <= 8


def test_batches_share_an_executor(device, graph, pool):
    batches = [rg.render_batch(graph, SIZE, frames(20), executor=pool) for _ in range(6)]
    for results in zip(*zip(*batches, strict=True), strict=True):
        assert_right(results, 20)


def test_dask_gives_the_same_also_when_a_worker_is_killed(device, graph):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    options |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        workers, results = set(client.run(os.getpid).values()), []
        victim = min(workers)
        for result in rg.render_batch(graph, SIZE, frames(400), executor=client.get_executor()):
            results.append(result)
            if len(results) == 100:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))  # as hard, on Windows
        while len(now := set(client.run(os.getpid, on_error="ignore").values()) - {victim}) < 2:
            time.sleep(0.1)  # its successor is starting
        assert now - workers
    assert_right(results, 400)
    np.testing.assert_equal(results, list(rg.render_batch(graph, SIZE, frames(400), device=device)))


@pytest.mark.parametrize("spread", [False, True])
def test_an_error_names_its_frame(device, graph, pool, spread):
    where = {"executor": pool} if spread else {"device": device}
    with pytest.raises(rg.BindingError, match=r'(?s)"number" needs float32.*frame 1 of the batch'):
        list(rg.render_batch(graph, SIZE, [{"number": 0}, {"number": (1, 2)}], **where))
    with pytest.raises(rg.BindingError, match='"number", which nothing binds'):
        list(rg.render_batch(graph, SIZE, [{"number": 0}, {}], **where))
    with pytest.raises(rg.GraphError, match="frame 0 needs a dict"):
        list(rg.render_batch(graph, SIZE, [3], **where))
    with pytest.raises(rg.GraphError, match="scren"):
        list(rg.render_batch(graph, SIZE, frames(1), read="scren", **where))


def history(graph):
    graph.fullscreen_pass("trail", ADD, color="screen", bind={"src": rg.previous("screen"), "amount": (0.2,) * 4})


def simulation(graph):
    graph.buffer("total", np.zeros(1, "u4"))
    graph.compute_pass("count", COUNT, threads=1)


def accumulation(graph):
    graph.image("screen", persistent=True)
    graph.fullscreen_pass("sum", rg.Pipeline(FLAT, blend="add"), color="screen", bind={"color": (0.2,) * 4})


def seeded(graph):
    graph.buffer("total", nbytes=4)
    graph.compute_pass("seed", glsl("buffer B { uint total[]; }; void main() { total[0] = 0; }"), threads=1, once=True)
    graph.compute_pass("count", COUNT, threads=1)


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (history, r'pass "trail" \(test_batch.py:\d+\) reads previous\("screen"\)'),
        (simulation, 'pass "count" .* builds on what the frame before left in "total"'),
        (accumulation, 'pass "sum" .* builds on'),
        (seeded, 'pass "count" .* builds on'),
    ],
)
def test_frames_that_depend_on_each_other_stay_in_one_process(device, build, reason):
    build(graph := rg.Graph())
    read = "total" if build in (simulation, seeded) else "screen"
    with pytest.raises(rg.GraphError, match=reason):
        rg.render_batch(graph, SIZE, [{}], read=read, executor=Executor())
    results = [each[read].max() for each in rg.render_batch(graph, SIZE, [{}] * 3, read=read, device=device)]
    assert results == [results[0] * n for n in (1, 2, 3)] and results[0]


def test_what_is_kept_but_not_built_on_is_no_dependency(device, pool):
    graph = rg.Graph()
    graph.image("screen", persistent=True)
    graph.image("constant", persistent=True, clear=0.2)
    graph.fullscreen_pass("add", ADD, color="screen", bind={"amount": (0.2,) * 4})
    graph.buffer("total", nbytes=4)
    graph.compute_pass("count", COUNT, threads=1)
    read, same = ["screen", "total"], [{"src": "constant"}] * 20
    spread, here = (
        list(rg.render_batch(graph, SIZE, same, read=read, **w)) for w in ({"executor": pool}, {"device": device})
    )
    np.testing.assert_equal(spread, here)
    assert (spread[-1]["screen"] == 102).all()
    with pytest.raises(rg.GraphError, match="previous"):
        list(rg.render_batch(graph, SIZE, [*same, {"src": rg.previous("screen")}], executor=pool))


def test_arguments_are_checked(graph):
    with pytest.raises(rg.GraphError, match="for each frame"):
        rg.render_batch(graph, SIZE, {"number": 1})
    with pytest.raises(rg.GraphError, match="get_executor"):
        rg.render_batch(graph, SIZE, [], executor=4)
    graph.custom_pass("raw", lambda commands, handles: None, writes="screen")
    with ThreadPoolExecutor() as threads, pytest.raises(rg.GraphError, match="workers can import"):
        rg.render_batch(graph, SIZE, frames(1), executor=threads)


def test_workers_spread_over_the_best_kind_of_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path))
    kinds = [("cpu", None), ("discrete", None), ("discrete", "it is too old"), ("integrated", None), ("discrete", None)]
    found = [rg.DeviceInfo(index, "a GPU", *each) for index, each in enumerate(kinds)]
    seats = [take_seat(found) for _ in range(4)]
    assert [index for index, _ in seats] == [1, 4, 1, 4]
    seats[1][1].release()
    assert take_seat(found)[0] == 4
