"""`queue="async"` on a device. One that has no second queue is given a stand-in, so the frame is split all the same."""

import itertools

import numpy as np
import pytest
from planner.generator import with_more_compute
from planner.harsh import harsh
from planner.scenario import Buffer, Image, Look, Pass, Ref, Render
from planner.search import search
from planner.stage import compare
from programs import FLAT, hlsl, quad
from robustness.faults import run_python
from robustness.test_interrupts import at_each_place

import rendergraph as rg
from rendergraph.vk.api import vk
from rendergraph.vk.queues import Queue

STEP = hlsl("""
Texture2D base; RWTexture2D<float4> total; float gain;
[numthreads(1, 1, 1)] void cs_main(uint3 at : SV_DispatchThreadID) { total[at.xy] += gain * base[at.xy]; }""")
JOIN = hlsl("""
Texture2D total, shadow;
float4 ps_main(float4 at : SV_Position) : SV_Target { return total[int2(at.xy)] + shadow[int2(at.xy)]; }""")


@pytest.fixture
def two_queues(device, monkeypatch):
    gpu = device._gpu
    if gpu.compute is None:
        monkeypatch.setattr(gpu, "compute", Queue(gpu.raw, gpu.families[0], gpu.on_teardown, gpu.lose))
    return device


def frame_with(queue, *, persistent=True, **options):
    """Each frame adds `gain` to "total", beside a pass that draws 100."""
    graph = rg.Graph()
    for name in "screen", "base", "shadow":
        graph.image(name, "rgba32f")
    graph.image("total", "rgba32f", persistent=persistent)
    graph.fullscreen_pass("prepass", FLAT, color="base", bind={"color": (1, 1, 1, 1)})
    graph.fullscreen_pass("shadows", FLAT, color="shadow", bind={"color": (100, 100, 100, 100)})
    graph.compute_pass("step", STEP, threads="total", queue=queue, **options)
    graph.fullscreen_pass("join", JOIN, color="screen")
    graph["gain"] = 1.0
    return graph


def submissions(plan):
    schedule = plan._schedule
    return [
        (each.queue, [step.name for at in each.waves for step in schedule.waves[at].steps], each.after)
        for each in schedule.submissions
    ]


def test_a_pass_waits_only_for_what_it_needs_and_takes_its_clear_along():
    plan = rg.plan(frame_with("async", persistent=False), (4, 4))
    assert submissions(plan) == [
        ("main", ["prepass"], None),
        ("main", ["shadows"], None),
        ("async", ['clear "total"', "step"], 0),
        ("main", ["join", "end of frame"], 2),
    ]
    assert plan.queues == {"prepass": "main", "shadows": "main", "step": "async", "join": "main"}
    assert 'async queue, after "prepass"' in str(plan) and 'main queue, after "step"' in str(plan)
    for drawing in plan.graphviz(), plan.mermaid(), plan._repr_svg_():
        assert "step (async)" in drawing and "join (async)" not in drawing


def test_a_wrong_queue_is_refused_and_a_pass_in_a_loop_stays_on_the_main_one():
    with pytest.raises(rg.GraphError, match=r'pass "step": queue .* cannot be .asinc.'):
        frame_with("asinc")
    graph = frame_with("async")
    with graph.before("join"), graph.loop("again", times=2):
        graph.compute_pass("inner", STEP, threads="total", queue="async")
    queues = rg.plan(graph, (4, 4)).queues
    assert (queues["step"], queues["inner"]) == ("async", "main")


def test_without_a_second_queue_the_plan_is_that_of_no_hint(device, monkeypatch):
    monkeypatch.setattr(device._gpu, "compute", None)
    assert "async_compute" not in device.features
    texts = []
    for queue in "main", "async":
        with rg.Renderer(frame_with(queue), (2, 2), device=device) as renderer:
            assert (renderer.render("screen")["screen"] == 101).all()
            texts.append(str(renderer.plan))
    assert texts[0] == texts[1]


def test_frames_in_flight_with_values_writes_timings_and_a_report(two_queues, tmp_path):
    graph = frame_with("async")
    assert "async_compute" in two_queues.features
    with rg.Renderer(graph, (2, 2), device=two_queues) as renderer:
        frames = []
        for number in range(1, 8):
            graph["gain"] = float(number)
            frames.append(renderer.render("screen"))
        assert [frame["screen"][0, 0, 0] - 100 for frame in frames] == list(itertools.accumulate(range(1, 8)))
        assert renderer.plan.queues["step"] == "async"
        renderer.write("total", np.full((2, 2, 4), 1000, "f4"))
        renderer.report(tmp_path / "report.html")
        assert "async queue" in (tmp_path / "report.html").read_text(encoding="utf-8")
        recorded = renderer.stats.recordings
        for _ in range(2):
            renderer.render("screen")
        assert (renderer.read("total") == 1014).all() and renderer.stats.recordings == recorded
        assert set(renderer.timings) == {"prepass", "shadows", "step", "join"}
        assert all(0 <= time < 10_000 for time in renderer.timings.values())


def test_a_texture_that_both_queues_sample_follows_its_updates(two_queues):
    texture = rg.Texture(np.full((2, 2, 4), 2, "f4"))
    graph = frame_with("async", persistent=False, bind={"base": texture})
    graph.passes["join"]["shadow"] = texture
    with rg.Renderer(graph, (2, 2), device=two_queues) as renderer:
        first = renderer.render("screen")
        texture.update(np.full((2, 2, 4), 5, "f4"))
        assert (renderer.render("screen")["screen"] == 10).all() and (first["screen"] == 4).all()
        assert renderer.plan.queues["step"] == "async"
        residents = two_queues._context.assets._residents(texture).values()
        assert sorted(each.target.spec.concurrent for each in residents) == [False, True]


def test_only_what_an_async_pass_names_is_shared_and_a_late_pass_keeps_what_was_there(two_queues):
    def shared(renderer):
        physical = renderer._engine.last.physical
        return {name for name, each in physical.items() if each.spec.concurrent}

    graph = frame_with("main")
    with rg.Renderer(graph, (2, 2), device=two_queues) as renderer:
        renderer.render()
        assert not shared(renderer)
        with graph.before("join"):
            graph.compute_pass("late", STEP, threads="total", queue="async")
        assert (renderer.render("screen")["screen"] == 103).all()
        assert renderer.plan.queues["late"] == "main"
    graph = frame_with("async", enabled=False)
    with rg.Renderer(graph, (2, 2), device=two_queues) as renderer:
        renderer.render()
        graph.passes["step"].enabled = True
        assert (renderer.render("screen")["screen"] == 101).all()
        assert renderer.plan.queues["step"] == "async" and shared(renderer) == {"base", "total"}


def test_a_pass_with_a_texture_table_stays_on_the_main_queue():
    shader = hlsl("""Texture2D maps[]; RWTexture2D<float4> screen;
    [numthreads(1, 1, 1)] void cs_main(uint3 at : SV_DispatchThreadID) { screen[at.xy] = maps[at.x][at.xy]; }""")
    graph = rg.Graph()
    graph["maps"] = rg.TextureTable([rg.Texture(np.zeros((1, 1, 4), "u1"))])
    graph.compute_pass("look up", shader, threads="screen", queue="async")
    assert rg.plan(graph, (1, 1)).queues == {"look up": "main"}


def test_ray_queries_follow_a_structure_that_the_main_queue_builds(two_queues):
    if "ray_queries" not in two_queues.features:
        pytest.skip("the device has no ray queries")
    source = """#version 460
    #extension GL_EXT_ray_query : require
    uniform accelerationStructureEXT world; buffer Hits { float t; } hits;
    void main() {
        rayQueryEXT ray;
        rayQueryInitializeEXT(ray, world, 0, 255, vec3(0.5, 0.2, 0), 0, vec3(0, 0, 1), 100);
        while (rayQueryProceedEXT(ray)) {}
        hits.t = rayQueryGetIntersectionTEXT(ray, true);
    }"""
    graph, moved = rg.Graph(), np.eye(4, dtype="f4")[None]
    graph["world"] = world = rg.AccelerationStructure([quad(1)], [0], moved)
    graph.buffer("hits", np.zeros(1, "f4"))
    graph.compute_pass("cast", rg.Shader(source=source, language="glsl"), threads=1, queue="async")
    with rg.Renderer(graph, (1, 1), device=two_queues) as renderer:
        frames = []
        for moved[0, 2, 3] in range(5):
            world.update(transforms=moved)
            frames.append(renderer.render("hits"))
        assert [frame["hits"][0] for frame in frames] == pytest.approx([1, 2, 3, 4, 5])
        assert renderer.plan.queues == {"cast": "async"}


def in_a_window():
    with rg.Device() as device, rg.Window((32, 32)) as window:
        gpu = device._gpu
        gpu.compute = gpu.compute or Queue(gpu.raw, gpu.families[0], gpu.on_teardown, gpu.lose)
        with rg.Renderer(frame_with("async"), window, device=device) as renderer:
            for _ in range(10):  # more than the swapchain has images
                renderer.render()
            print(renderer.plan.queues["step"], np.unique(renderer.read()))


def test_in_a_window(device, desktop):
    assert run_python("from engine.test_async_compute import *; in_a_window()", desktop).strip() == "async [110.]"


def test_random_graphs_equal_the_interpreter(two_queues, monkeypatch):
    split = []

    def on_vulkan(events):
        try:
            with harsh(two_queues, monkeypatch):
                split.append(compare(events, two_queues).tally["split"])
        except rg.DeviceError as error:
            if "lavapipe cannot resolve" not in str(error):
                raise

    search(on_vulkan, 12, with_more_compute)
    assert sum(split) > 8


def test_a_report_and_frames_of_a_pass_that_waits_for_a_custom_one(two_queues):
    events = [
        Image("screen"),
        Buffer("kept", persistent=True, data=True),
        Buffer("words"),
        Image("image", persistent=True),
        Pass("copy", "custom", (Ref("words"),), sources=(Ref("kept"),)),
        Pass("mix", "compute", (Ref("kept"),), 1, "one", (Ref("image"),), Ref("words"), in_place=True, queue="async"),
        Pass("show", "fullscreen", (Ref("screen"),), 2, "one", (Ref("screen", previous=True),)),
        *[Look("report"), *[Render((Ref("screen"), Ref("kept")))] * 4] * 2,
    ]
    assert compare(events, two_queues).tally["split"] == 8


def test_ctrl_c_at_each_line_leaves_whole_frames(two_queues):
    with rg.Renderer(frame_with("async"), (2, 2), device=two_queues) as renderer:

        def verify(turn):
            assert (renderer.render("screen")["screen"] == 100 + renderer.stats.frames).all()

        places = "vk/relay.py", "vk/queues.py", "vk/uploads.py", "engine/engine.py"
        assert len(at_each_place(verify, lambda turn: renderer.render("screen"), verify, places)) > 80


def refusing(monkeypatch, calls):
    """The driver has no memory for these calls of vkQueueSubmit, counted from 0."""
    submit, count = vk.vkQueueSubmit, itertools.count()
    refusal = vk.ERROR_OUT_OF_HOST_MEMORY
    monkeypatch.setattr(vk, "vkQueueSubmit", lambda *arguments: refusal if next(count) in calls else submit(*arguments))


@pytest.mark.parametrize("call", range(4))
def test_a_submission_that_is_refused_once_leaves_a_whole_frame_or_none(two_queues, monkeypatch, call):
    with rg.Renderer(frame_with("async"), (2, 2), device=two_queues) as renderer:
        renderer.render()
        refusing(monkeypatch, [call])
        if call:
            renderer.render()
        else:
            with pytest.raises(rg.DeviceError):
                renderer.render()
        assert (renderer.render("screen")["screen"] == (103 if call else 102)).all()


def test_half_a_frame_ends_the_device_with_an_error_and_no_wait(device, monkeypatch):
    with rg.Device() as own:
        gpu = own._gpu
        gpu.compute = gpu.compute or Queue(gpu.raw, gpu.families[0], gpu.on_teardown, gpu.lose)
        with rg.Renderer(frame_with("async"), (2, 2), device=own) as renderer:
            refusing(monkeypatch, [3, 4])
            for _ in range(2):
                with pytest.raises(rg.DeviceError, match="only a part of a frame"):
                    renderer.render()
