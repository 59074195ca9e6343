"""Record once, replay: what a frame may and may not ask of Vulkan."""

import pickle
import sys

import numpy as np
import pytest
from programs import ADD, FLAT, MANY, MESH, hlsl, quad
from pyglm import glm

import rendergraph as rg
from rendergraph.binding.binder import Binder

STEADY = {"vkQueueSubmit", "vkWaitSemaphores"}


def column(index, count):
    """A matrix that puts the quad over one of `count` columns."""
    matrix = np.diag([1 / count, 1, 1, 1]).astype("f4")
    matrix[0, 3] = (2 * index + 1) / count - 1
    return matrix


def chain(length):
    graph = rg.Graph()
    graph.image("0", "rgba32f")
    graph.fullscreen_pass("start", FLAT, color="0", bind={"color": (0, 0, 0, 0)})
    for index in range(length):
        graph.image(str(index + 1), "rgba32f")
        graph.fullscreen_pass(f"add {index}", ADD, color=str(index + 1), bind={"src": str(index)})
    graph.copy_pass("show", str(length), "screen")
    graph["amount"] = (0, 0, 0, 0)
    return graph


def warm_up(renderer, calls, frame=lambda index: None, **options):
    for index in range(8):
        frame(index)
        renderer.render(**options)
    renderer.wait()
    calls.clear()


def test_a_steady_frame_with_changed_values_submits_once_and_does_nothing_else(device, vulkan_calls):
    graph = chain(4)
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        warm_up(renderer, vulkan_calls)
        for index in range(1, 11):
            graph["amount"] = (index / 255, 0, 0, 0.25)
            renderer.render()
        assert vulkan_calls.keys() <= STEADY
        assert vulkan_calls["vkQueueSubmit"] == 10
        assert (renderer.read() == (40, 0, 0, 255)).all()


def test_reading_back_every_frame_records_and_allocates_nothing(device, vulkan_calls):
    graph = chain(1)
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        for index in range(20):
            if index == 10:
                vulkan_calls.clear()
            graph["amount"] = (index / 255, 0, 0, 0)
            assert renderer.render("screen")["screen"][0, 0, 0] == index
        assert vulkan_calls.keys() <= STEADY


def test_switching_back_to_a_known_plan_plans_and_records_nothing(device, vulkan_calls):
    graph = chain(3)
    graph["amount"] = (0.2, 0, 0, 0)
    middle = graph.passes["add 1"]
    middle.bypass = {"2": "1"}
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        warm_up(renderer, vulkan_calls, lambda index: setattr(middle, "enabled", index < 4))
        before = renderer.stats
        for enabled, red in ((True, 153), (False, 102), (True, 153)):
            middle.enabled = enabled
            renderer.render()
            assert "vkBeginCommandBuffer" not in vulkan_calls
            assert renderer.read()[0, 0, 0] == red
            vulkan_calls.clear()
        assert (renderer.stats.plans, renderer.stats.recordings) == (before.plans, before.recordings)


def test_a_pass_refilled_with_the_same_structure_binds_and_records_nothing(device, vulkan_calls, monkeypatch):
    graph, pipeline, mesh = rg.Graph(), rg.Pipeline(MESH), quad()
    scene = graph.render_pass("scene", color="screen", bind={"camera": np.eye(4)})

    def refill(shift):
        scene.clear_draws()
        for index in range(20):
            scene.draw(pipeline, mesh, bind={"model": column((index + shift) % 20, 20), "color": (index / 255, 0, 0)})

    with rg.Renderer(graph, (20, 2), device=device) as renderer:
        warm_up(renderer, vulkan_calls, refill)
        monkeypatch.setattr(Binder, "_bind", None)
        refill(3)
        renderer.render()
        assert vulkan_calls.keys() <= STEADY
        assert renderer.read()[0, :, 0].tolist() == np.roll(np.arange(20), 3).tolist()


def test_a_refill_that_differs_in_one_argument_or_in_who_binds_a_key_is_followed(device):
    graph, pipeline, mesh = rg.Graph(), rg.Pipeline(MESH), quad()
    defaults = {"camera": np.eye(4), "model": column(3, 4), "color": (1, 1, 1)}
    scene = graph.render_pass("scene", color="screen", bind=defaults)

    def lit_columns(unbound=None, hidden=None):
        scene.clear_draws()
        with pytest.raises(rg.BindingError):
            scene.draw(pipeline, mesh, count=0, bind={"model": None})
        for index in range(3):
            bind = None if index == unbound else {"model": np.array(column(index, 4), "f4")}
            scene.draw(pipeline, mesh, bind=bind, **({"count": 0} if index == hidden else {}))
        return np.flatnonzero(renderer.render("screen")["screen"][0, :, 0]).tolist()

    with rg.Renderer(graph, (4, 2), device=device) as renderer:
        assert lit_columns() == [0, 1, 2]
        assert lit_columns(hidden=1) == [0, 2]
        assert lit_columns(hidden=2) == [0, 1]
        assert lit_columns(unbound=0, hidden=0) == [1, 2]
        assert lit_columns(unbound=1, hidden=0) == [2, 3]
        assert lit_columns() == [0, 1, 2]


def test_changing_one_pass_records_only_that_pass_again(device, vulkan_calls):
    graph, pipeline, mesh = rg.Graph(), rg.Pipeline(MESH), quad()
    graph["camera"], graph["color"] = np.eye(4), (1, 1, 1)
    big, small = graph.render_pass("big", color="screen"), graph.render_pass("small", color="screen")
    for index in range(100):
        big.draw(pipeline, mesh, bind={"model": column(index, 200)})
    with rg.Renderer(graph, (200, 2), device=device) as renderer:
        warm_up(renderer, vulkan_calls)
        small.draw(pipeline, mesh, bind={"model": column(199, 200)})
        renderer.render()
        assert 1 <= vulkan_calls["vkCmdDrawIndexed"] <= 2
        assert np.flatnonzero(renderer.read()[0, :, 0]).tolist() == [*range(100), 199]


def test_a_shared_camera_is_one_write_however_many_draws_use_it(device):
    shared = hlsl("""cbuffer B { float4x4 model; float4 color; };
        float4 vs_main(float3 position : POSITION) : SV_Position { return mul(model, float4(position, 1)); }
        float4 ps_main() : SV_Target { return color; }""")
    graph, pipeline, mesh = rg.Graph(), rg.Pipeline(shared), quad()
    scene = graph.render_pass("scene", color="screen")
    draws = [scene.draw(pipeline, mesh, bind={"model": column(index, 300)}) for index in range(300)]
    graph["color"] = (1, 0, 0)
    with rg.Renderer(graph, (300, 1), device=device) as renderer:
        renderer.render()
        assert len(renderer._engine.value_buffers._feeds[graph._store, "color"]) == 1
        graph["color"], draws[7]["model"] = (0, 1, 0), column(8, 300)
        for _ in range(4):
            picture = renderer.render("screen")["screen"]
            assert np.flatnonzero(picture[0, :, 1] != 255).tolist() == [7]


@pytest.mark.parametrize("counted", [True, False])
def test_draw_many_follows_which_and_its_arrays_with_nothing_recorded(device, vulkan_calls, monkeypatch, counted):
    if not counted:
        monkeypatch.setattr(device._gpu.adapter, "features", device._gpu.adapter.features - {"drawIndirectCount"})
    colours = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255)], "u1")
    meshes = [quad(color=np.tile(colour, (4, 1))) for colour in colours[:2]]
    meshes.append(
        rg.Mesh(position=quad().attributes["position"][[0, 1, 2, 0, 2, 3]], color=np.tile(colours[2], (6, 1)))
    )
    models, random = np.array([column(index, 50) for index in range(50)]), np.random.default_rng(0)
    graph = rg.Graph()
    many = graph.render_pass("scene", color="screen").draw_many(
        rg.Pipeline(MANY), meshes, [0] * 50, bind={"models": models}
    )
    with rg.Renderer(graph, (50, 1), device=device) as renderer:
        warm_up(renderer, vulkan_calls, read="screen")
        frames = []
        for count in (50, 20, 0, 49, 1, 50, 50):
            which, order = random.integers(0, 3, count), random.permutation(50)[:count]
            many.which, many["models"] = np.sort(which) if count % 2 else which, models[order]
            expected = np.zeros((50, 3))
            expected[order] = colours[many.which]
            for _ in range(1 + count % 4):
                frames.append((renderer.render("screen"), expected))
        assert not {"vkCmdDrawIndexedIndirect", "vkCmdDrawIndexedIndirectCount"} & vulkan_calls.keys()
        for frame, expected in frames:
            assert (frame["screen"][0, :, :3] == expected).all()
        many.which, many["models"] = [1] * 500, np.tile(models, (10, 1, 1))
        assert (renderer.render("screen")["screen"] == (0, 255, 0, 255)).all()
        many["models"] = np.tile(models, (10, 1, 1))
        copy = pickle.loads(pickle.dumps(graph))
    assert (many["models"][:50] == models).all()
    assert (rg.render(copy, (50, 1), device=device) == (0, 255, 0, 255)).all()


@pytest.mark.parametrize("in_flight", [1, 3])
def test_two_renderers_follow_a_draw_many_through_any_order_of_assignments_and_frames(device, in_flight):
    random, graph, frames = np.random.default_rng(in_flight), rg.Graph(), []
    forms = [np.copy] * 5 + [np.asfortranarray, lambda array: array.astype("f8"), lambda array: array[:3]]
    models, places = np.array([column(index, 20) for index in range(20)], "f4"), np.arange(3)
    meshes = [quad(color=np.full((4, 3), level, "u1")) for level in (1, 2, 3)]
    scene = graph.render_pass("scene", color="screen")
    many = scene.draw_many(rg.Pipeline(MANY), meshes, [0, 1, 2], bind={"models": models})
    with (
        rg.Renderer(graph, (20, 1), device=device, frames_in_flight=in_flight) as one,
        rg.Renderer(graph, (20, 1), device=device, frames_in_flight=2) as other,
    ):
        for _ in range(300):
            for _ in range(random.integers(3)):
                places = random.permutation(20)
                many["models"] = given = forms[random.integers(len(forms))](models[places])
                given[:] = 0
            if random.random() < 0.1:
                scene.enabled = False
                scene.enabled = True
            assert np.array_equal(many["models"][:3], models[places[:3]])
            frames += [(each.render("screen"), places[:3]) for each in random.choice([one, other], random.integers(3))]
        for frame, places in frames:
            assert frame["screen"][0, places, 0].tolist() == [1, 2, 3]
    assert len(frames) > 200


@pytest.mark.parametrize("in_flight", [1, 2, 3])
def test_each_frame_in_flight_keeps_its_own_values(device, in_flight):
    slow = hlsl("""RWStructuredBuffer<uint> log; cbuffer B { uint number; };
        [numthreads(1, 1, 1)] void cs_main() {
            uint x = number; for (int i = 0; i < 50000; i++) x = x * 1664525u + 1013904223u;
            log[20] = x; log[number] = number;
        }""")
    graph = rg.Graph()
    graph.buffer("log", np.full(21, 99, "u4"))
    graph.compute_pass("store", slow, threads=1)
    with rg.Renderer(graph, (1, 1), device=device, frames_in_flight=in_flight) as renderer:
        for number in range(20):
            graph["number"] = number
            renderer.render()
        assert renderer.read("log")[:20].tolist() == list(range(20))


def test_writes_and_updates_are_pipelined_and_alter_no_earlier_frame(device, vulkan_calls):
    graph, texture = rg.Graph(), rg.Texture(np.zeros((600, 600), "u1"), mips=False)
    graph.image("input", persistent=True)
    graph.image("other")
    graph.fullscreen_pass("image", ADD, color="screen", bind={"src": "input", "amount": (0, 0, 0, 0)})
    graph.fullscreen_pass("texture", ADD, color="other", bind={"src": texture, "amount": (0, 0, 0, 0)})
    with rg.Renderer(graph, (600, 600), device=device) as renderer:
        pixels, frames = np.zeros((600, 600, 4), "u1"), []
        for index in range(8):
            pixels[:] = index
            renderer.write("input", pixels)
            texture.update(pixels[..., 0])
            pixels[:] = 255
            frames.append(renderer.render(["screen", "other"]))
        assert not {"vkDeviceWaitIdle", "vkQueueWaitIdle"} & vulkan_calls.keys()
        for index, frame in enumerate(frames):
            assert (frame["screen"] == index).all()
            assert (frame["other"][..., 0] == index).all()


def test_timings_name_each_pass_and_never_wait(device, vulkan_calls):
    with rg.Renderer(chain(2), (256, 256), device=device) as renderer:
        assert renderer.timings == {}
        renderer.render()
        renderer.wait()
        renderer.render()
        vulkan_calls.clear()
        timings = renderer.timings
        assert "vkWaitSemaphores" not in vulkan_calls
        assert list(timings) == renderer.plan.passes
        assert min(timings.values()) >= 0
        assert sum(timings.values()) > 0


def test_many_small_resources_share_a_few_allocations(device, vulkan_calls):
    graph = rg.Graph()
    scene, pipeline = graph.render_pass("scene", color="screen"), rg.Pipeline(MESH)
    for index in range(200):
        scene.draw(pipeline, quad(), bind={"camera": np.eye(4), "model": column(index, 200), "color": (1, 1, 1)})
    assert (rg.render(graph, (200, 1), device=device) == 255).all()
    assert vulkan_calls["vkCreateBuffer"] > 400
    assert vulkan_calls["vkAllocateMemory"] < 10


def python_calls(function, kinds=("call", "c_call")):
    """How many functions, of Python and of C, a call runs."""
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        function()
    finally:
        sys.setprofile(None)
    return sum(event in kinds for event in events)


def test_a_steady_frame_runs_the_same_python_for_few_passes_and_for_many(device):
    counts = []
    for length in (2, 200):
        graph = chain(length)
        with rg.Renderer(graph, (1, 1), device=device) as renderer:

            def frame(graph=graph, renderer=renderer):
                graph["amount"] = np.zeros(4, "f4")
                renderer.render()

            for _ in range(8):  # each slot is recorded with timestamps, and then without
                frame()
            renderer.wait()
            counts.append(python_calls(frame))
    assert counts[0] == counts[1] < 40


def test_moving_the_objects_of_a_draw_many_measures_their_array_only_when_its_length_changes(device):
    graph, models = rg.Graph(), np.array([column(index, 4) for index in range(4)], "f4")
    scene = graph.render_pass("scene", color="screen")
    many = scene.draw_many(rg.Pipeline(MANY), [quad(color=np.ones((4, 3)))], [0] * 4, bind={"models": models})
    with rg.Renderer(graph, (4, 1), device=device) as renderer:

        def frame(*arrays):
            for array in arrays:
                many["models"] = array
            renderer.render()

        for _ in range(8):
            frame(models)
        renderer.wait()
        assert python_calls(lambda: frame(models), ["call"]) <= 25
        with pytest.raises(rg.BindingError, match="3 elements for 4 objects"):
            frame(models[:3], models[1:])
        with pytest.raises(rg.BindingError, match="3 elements for 4 objects"):
            frame(models[:3])
        frame(models)
        assert (renderer.read()[..., :3] == 255).all()


@pytest.mark.parametrize("matrix", [np.eye(4, dtype="f4"), glm.mat4()])
def test_a_draw_with_a_matrix_calls_no_other_python(matrix):
    scene, pipeline, mesh = rg.Graph().render_pass("scene", color="screen"), rg.Pipeline(MESH), quad()
    for _ in range(300):
        scene.draw(pipeline, mesh, bind={"model": matrix})
    assert python_calls(lambda: scene.draw(pipeline, mesh, bind={"model": matrix}), ["call"]) == 2  # lambda and draw
