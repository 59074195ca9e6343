"""Append and consume buffers, and what their counters drive."""

import numpy as np
import pytest
from resources.running import computed, glsl, rendered
from spirv.support import file, needs_slang

import rendergraph as rg
from rendergraph.spirv import baked
from rendergraph.spirv.units import Entry

KEEP = """struct Item { float2 at; uint id; };
AppendStructuredBuffer<Item> kept : register(u3); uint every;  // spare.Append(
[numthreads(8, 1, 1)] void cs_main(uint3 id : SV_DispatchThreadID) {
    Item item = { float2(id.x, 0), id.x };
    if (id.x % every == 0) kept.Append(
        item); else return;
}"""
TALLY = "layout(local_size_x = 1) in; buffer B { uint result; }; void main() { atomicAdd(result, 1); }"
ITEM = np.dtype([("at", "f4", 2), ("id", "u4")])


def keeping(shader=None, room=16, **options):
    graph = rg.Graph()
    graph.buffer("items", nbytes=room * ITEM.itemsize, **options)
    graph.compute_pass("keep", shader or rg.Shader(source=KEEP), threads=32, bind={"u3": "items"})
    graph["every"] = 3
    return graph


def test_appends_are_counted_and_those_past_the_end_dropped(device, like_hlsl):
    graph = keeping(like_hlsl(KEEP))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for every, expected in (3, 11), (1, 16), (16, 2):
            graph["every"] = every
            frame = renderer.render(read=["items", "items/count"])
            assert (frame["items/count"].dtype, frame["items/count"].tolist()) == (np.uint32, [expected])
            items = frame["items"].view(ITEM)
            assert len({*items["id"][:expected]} & {*range(0, 32, every)}) == expected
            assert (items["at"][:, 0] == items["id"]).all() and not items["id"][expected:].any()


def test_a_counter_is_as_persistent_as_its_buffer_and_cleared_with_it(device):
    graph = keeping(room=64, persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:

        def count():
            return renderer.render(read="items/count")["items/count"][0]

        assert [count(), count()] == [11, 22]
        renderer.write("items/count", [5])
        assert count() == 16
        graph.passes["keep"]["u3"] = rg.View("items", clear=0)
        assert [count(), count()] == [11, 11]


STACK = """ConsumeStructuredBuffer<int> stack; AppendStructuredBuffer<int> result;
[numthreads(8, 1, 1)] void cs_main() { result.Append(2 * stack.Consume()); }"""
PASSED = """ConsumeStructuredBuffer<int> stack; AppendStructuredBuffer<int> result;
void twice(int value, AppendStructuredBuffer<int> to) { to.Append(2 * value); }
void move(ConsumeStructuredBuffer<int> from, AppendStructuredBuffer<int> stack) { twice(from.Consume(), stack); }
[numthreads(8, 1, 1)] void cs_main() { move(stack, result); }"""


@pytest.mark.parametrize(
    ("text", "language"),
    [(STACK, "hlsl"), pytest.param(PASSED, "slang", marks=needs_slang)],
    ids=["globals", "parameters"],
)
def test_consuming_stops_at_nothing(device, text, language):
    graph, shader = rg.Graph(), rg.Shader(source=text, language=language)
    graph.buffer("stack", np.arange(1, 9))
    graph.buffer("stack/count", [5])
    assert sorted(computed(device, shader, np.full(9, -1), 8, graph)) == [-1, 0, 0, 0, 2, 4, 6, 8, 10]
    assert np.ravel(rendered(device, graph, "stack/count", "result/count")).tolist() == [0, 8]


def test_glslc_says_that_it_cannot_pass_such_a_buffer(monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "glslc")
    with pytest.raises(rg.ShaderError, match=r"(?s)cannot pass a writable structured buffer.*Slang"):
        rg.plan(keeping(rg.Shader(source=PASSED)), (1, 1))


def test_counters_step_as_in_direct3d(device, like_hlsl):
    shader = like_hlsl("""RWStructuredBuffer<uint> result, other;
        [numthreads(1, 1, 1)] void cs_main() {
            result[0] = other.IncrementCounter(); result[1] = other . IncrementCounter();
            result[2] = other.DecrementCounter(); result[3] = result.IncrementCounter();
        }""")
    graph = rg.Graph()
    graph.buffer("other", nbytes=4)
    graph.buffer("other/count", [7])
    assert computed(device, shader, np.full(4, 99, np.uint32), graph=graph).tolist() == [7, 8, 8, 0]


@pytest.mark.parametrize(("kind", "indices"), [("uint", None), ("float", [9, 0])])
def test_a_counter_gives_threads_and_instances_with_nothing_recorded_again(device, kind, indices):
    graph = keeping()
    graph.buffer("seen", nbytes=12)
    tally = f"""layout(local_size_x = 4) in; uniform U {{ {kind} rg_threads; }}; buffer Seen {{ uint seen[3]; }};
        void main() {{ atomicAdd(seen[0], 1); if (gl_GlobalInvocationID.x < rg_threads) atomicAdd(seen[1], 1); }}"""
    graph.compute_pass("tally", glsl(tally), threads="items/count")
    dots = rg.Shader(
        source="""struct Item { float2 at; uint id; }; StructuredBuffer<Item> items;
        float4 vs_main(float y : Y, uint i : SV_InstanceID) : SV_Position {
            return float4((items[i].at.x + 0.5) / 16 - 1, y, 0, 1); }
        float4 ps_main() : SV_Target { return 1; }"""
    )
    mesh = rg.Mesh(indices, y=[5.0, 0.0] + [5.0] * 8)
    draws = graph.render_pass("dots", color=graph.image("screen", "rgba16f"))
    options = {"first": 1, "count": 1, "base_vertex": int(bool(indices))}
    draws.draw(rg.Pipeline(dots, topology="points", blend="add"), mesh, instances="items/count", **options)
    with rg.Renderer(graph, (32, 1), device=device, frames_in_flight=1) as renderer:
        recordings = set()
        for every in 3, 32, 2:
            graph["every"] = every
            frame, kept = renderer.render(read=["seen", "screen"]), np.arange(32) % every == 0
            assert frame["seen"].view("u4").tolist() == [-(-kept.sum() // 4) * 4, kept.sum(), 0]
            assert (frame["screen"][0, :, 0] == kept).all()
            recordings.add(renderer.stats.recordings)
        assert len(recordings) == 1


def test_a_count_past_the_end_of_its_buffer_is_capped(device):
    graph = rg.Graph()
    graph.buffer("items", np.zeros((6, 2)))
    graph.buffer("items/count", np.uint32([2**32 - 1]))
    assert computed(device, glsl(TALLY), [0], "items/count", graph).tolist() == [6]


def test_misused_counters_are_refused():
    graph = keeping()
    idle = graph.compute_pass("idle", glsl("layout(local_size_x = 1) in; void main() {}"), threads="items")
    for idle.threads in "items", "item/count":
        with pytest.raises(rg.GraphError, match=r'pass "idle".*threads= can name the counter.*"items/count"'):
            rg.plan(graph, (1, 1))
    idle.remove()
    graph.passes["keep"]["u3"] = np.zeros(4, ITEM)
    with pytest.raises(rg.BindingError, match="needs a graph buffer, not a value"):
        rg.plan(graph, (1, 1))
    del graph.passes["keep"]["u3"]
    with pytest.raises(rg.BindingError, match='writes "kept", which nothing binds'):
        rg.plan(graph, (1, 1))


def test_an_error_keeps_its_line(like_hlsl):
    with pytest.raises(rg.ShaderError, match=r":6: .*\n *item\); else return oops"):
        rg.plan(keeping(like_hlsl(KEEP.replace("return;", "return oops;"))), (1, 1))


@pytest.mark.parametrize("times", [1, 2, 5])
def test_a_loop_swaps_counters_with_their_buffers(device, times):
    step = rg.Shader(
        source="""ConsumeStructuredBuffer<uint> alive; AppendStructuredBuffer<uint> next; uint rg_threads;
        [numthreads(8, 1, 1)] void cs_main(uint3 id : SV_DispatchThreadID) {
            if (id.x >= rg_threads) return;
            uint n = alive.Consume();
            if (n % 2 == 0) next.Append(n / 2);
        }"""
    )
    graph, expected = rg.Graph(), np.arange(1, 101)
    graph.buffer("alive", expected)
    graph.buffer("alive/count", [100])
    graph.buffer("next", nbytes=400)
    with graph.loop("halve", times, swap=("alive", "next")):
        graph.compute_pass("step", step, threads="alive/count")
    alive, (count,) = rendered(device, graph, "alive", "alive/count")
    assert sorted(alive[:count]) == list(range(1, 100 // 2**times + 1))


def test_a_bypass_takes_the_counter_along(device):
    graph = keeping()
    graph.buffer("spare", np.zeros(16, ITEM))
    graph.buffer("spare/count", [3])
    graph.passes["keep"].bypass, graph.passes["keep"].enabled = {"items": "spare"}, False
    assert computed(device, glsl(TALLY), [0], "items/count", graph).tolist() == [3]


def test_a_counter_that_could_ask_for_too_many_groups_is_refused(device):
    most = device._gpu.limits.maxComputeWorkGroupCount[0]
    if most > 1 << 20:
        pytest.skip("no buffer is that long")
    with pytest.raises(rg.DeviceError, match=r'pass "run".*"items/count" can reach.*larger groups'):
        computed(device, glsl(TALLY), [0], "items/count", keeping(room=most + 1))


def test_a_baked_shader_and_its_counter_need_no_compiler(device, tmp_path, monkeypatch):
    (tmp_path / "keep.hlsl").write_text(KEEP)
    (tmp_path / "tally.comp").write_text("#version 450\n" + TALLY)
    baked.bake(file(tmp_path / "keep.hlsl"), [Entry("compute", "cs_main")])
    baked.bake(file(tmp_path / "tally.comp"), [Entry("compute", "main")])
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("rendergraph.spirv.slang.find_library", lambda: None)
    graph = keeping(tmp_path / "keep.hlsl")
    graph.compute_pass("tally", tmp_path / "tally.comp", threads="items/count")
    assert rendered(device, graph, graph.buffer("result", [0])).tolist() == [11]


@pytest.mark.parametrize("kind", ["pass", "group"])
def test_a_bypass_needs_no_counter_that_is_not_written(device, kind):
    graph = keeping()
    graph.buffer("sorted", nbytes=16 * ITEM.itemsize)
    with graph.group("sort") as group:
        switch = graph.compute_pass("sort", glsl(TALLY), threads=1, bind={"B": "sorted"})
    switch = switch if kind == "pass" else group
    switch.bypass, switch.enabled = {"sorted": "items"}, False
    items, bypassed = rendered(device, graph, "items", "sorted")
    assert items.any() and (items == bypassed).all()


def test_a_bypass_takes_along_the_counter_that_a_loop_swaps(device):
    graph = rg.Graph()
    graph["every"] = 3
    for name in "alive", "next", "spare":
        graph.buffer(name, np.zeros(16, ITEM))
    graph.buffer("spare/count", [3])
    with graph.group("all") as group, graph.loop("steps", 1, swap=("alive", "next")):
        graph.compute_pass("keep", rg.Shader(source=KEEP), threads=32, bind={"u3": "next"})
    group.bypass, group.enabled = {"alive": "spare"}, False
    assert rendered(device, graph, "alive/count").tolist() == [3]


def test_a_persistent_counter_outlives_the_passes_that_use_it(device):
    graph = keeping(room=64, persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        graph.render_pass("clear", color="screen")
        renderer.render()
        (keep := graph.passes["keep"]).remove()
        renderer.render()
        graph.compute_pass("keep", keep.shader, threads=32, bind={"u3": "items"})
        assert renderer.render("items/count")["items/count"].tolist() == [22]
