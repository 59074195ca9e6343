"""The driver runs out of memory or loses the device, at each call in turn."""

import contextlib
import gc
import itertools

import numpy as np
import pytest
from programs import COPY
from robustness.faults import DEVICE_LOST, OUT_OF_DEVICE_MEMORY, OUT_OF_HOST_MEMORY
from robustness.scene import Scene, flat

import rendergraph as rg
from rendergraph.vk import lavapipe


def insist(step, errors):
    """Try until it works, as an application would."""
    for _ in range(500):
        try:
            return step()
        except rg.DeviceError as error:
            assert "out of memory" in str(error)
            errors.append(str(error))
    raise AssertionError(errors[-1])


def tell_story(device, driver, errors):
    scene = Scene()
    with rg.Renderer(scene.graph, (4, 4), device=device, frames_in_flight=2) as renderer:
        for step in scene.story(renderer):
            insist(step, errors)
        driver.fail = lambda name: None


def held(device):
    gc.collect()  # a graph refers to itself, and holds meshes and textures
    device._gpu.collect()
    return device._gpu.live, device._context.allocator.nbytes


def test_out_of_memory_at_each_call_in_turn_costs_one_try_and_leaks_nothing(device, driver):
    warm = Scene()
    with rg.Renderer(warm.graph, (4, 4), device=device) as keeps_pipelines:  # the next test fails their creation
        warm.set_tint(True)
        warm.check(keeps_pipelines)
        tell_story(device, driver, [])
        before, alive, names = held(device), driver.alive, set()
        for index in itertools.count():
            errors, failed = [], driver.fail_once(OUT_OF_DEVICE_MEMORY, after=index)
            tell_story(device, driver, errors)
            assert len(errors) <= len(failed)
            names.update(failed)
            if not failed:
                break
        assert (held(device), driver.alive) == (before, alive)
    assert {"vkCreateImage", "vkCreateBuffer", "vkCreateDescriptorPool", "vkQueueSubmit"} <= names


@pytest.mark.parametrize("result", [OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY])
def test_a_new_device_survives_a_failure_at_every_place_that_calls_vulkan(driver, result):
    errors, places = [], driver.fail_each_place_once(result)
    with insist(rg.Device, errors) as device:
        tell_story(device, driver, errors)
    gc.collect()
    expected = {"vkCreateInstance", "vkCreateDevice", "vkAllocateMemory", "vkMapMemory", "vkCreateGraphicsPipelines"}
    assert expected <= {place[0] for place in places}
    assert len(expected) <= len(errors) <= len(places)
    assert driver.alive == {}


def test_large_uploads_survive_a_failure_at_every_place(device, driver):
    """They take the transfer queue, where there is one."""
    scene, errors = Scene(), []
    with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
        scene.check(renderer)
        driver.fail_each_place_once(OUT_OF_DEVICE_MEMORY)
        for red in (60, 70, 80):
            scene.set_red(red, size=512)
            insist(lambda: scene.check(renderer), errors)
        driver.fail = {}.get
    assert errors


def test_a_failure_while_closing_still_closes(device, driver):
    scene = Scene()
    renderer = rg.Renderer(scene.graph, (4, 4), device=device)
    renderer.plan  # noqa: B018 - it queues the first clears, which closing submits
    driver.fail_once(OUT_OF_HOST_MEMORY, name="vkQueueSubmit")
    with pytest.raises(rg.DeviceError, match="out of memory"):
        renderer.close()
    with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
        scene.check(renderer)


@pytest.mark.parametrize("name", ["vkQueueSubmit", "vkWaitSemaphores", "vkGetQueryPoolResults"])
def test_after_a_lost_device_a_new_renderer_runs_the_same_graph(driver, name, monkeypatch):
    monkeypatch.setattr(lavapipe, "idles_for_queries", lambda gpu: False)  # so that it is asked, as other drivers are
    scene = Scene()
    renderer = rg.Renderer(scene.graph, (4, 4))
    scene.check(renderer)
    kept, color = renderer.render("screen")["screen"], scene.color
    renderer.wait()
    driver.fail = {"vkGetSemaphoreCounterValue": 0, name: DEVICE_LOST}.get  # however fast, no frame ends unawaited
    with pytest.raises(rg.DeviceError, match="Make a new Device"):
        renderer.render()
        renderer.render("screen")["screen"]
        renderer.wait()
        renderer.timings  # noqa: B018
    for use in (renderer.render, renderer.read, renderer.wait):
        with pytest.raises(rg.DeviceError, match="lost"):
            use()
    driver.fail = {}.get
    scene.set_objects(3)  # the graph is plain data, and still takes values
    with rg.Renderer(scene.graph, (4, 4)) as second:
        scene.check(second)
        renderer.close()
        scene.check(second)
    assert (kept == color).all()
    del kept
    assert driver.alive == {}


def test_a_frame_that_was_lost_never_reads_as_a_picture(driver):
    with rg.Renderer(Scene().graph, (4, 4)) as renderer:
        driver.fail = lambda name: {"vkWaitSemaphores": DEVICE_LOST, "vkGetSemaphoreCounterValue": 0}.get(name)
        frame = renderer.render("screen")
        with pytest.raises(rg.DeviceError, match="lost"):
            frame["screen"]
    with pytest.raises(rg.DeviceError, match="lost"):
        frame["screen"]


def test_closing_frees_everything_at_once(driver):
    scene = Scene()
    with rg.Device() as device:
        with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
            for step in scene.story(renderer):
                step()
        assert {kind: driver.alive.get(kind) for kind in ("Image", "Pipeline", "QueryPool")} == {
            "Image": 1,  # the texture, which the device keeps for other renderers
            "Pipeline": None,
            "QueryPool": None,
        }
    assert driver.alive == {}


def test_an_array_that_outlives_its_renderer_holds_nothing_of_the_device(driver):
    scene = Scene()
    with rg.Renderer(scene.graph, (4, 4)) as renderer:
        pixels, unread = renderer.render("screen")["screen"], renderer.render("screen")
    assert driver.alive == {}
    assert (pixels == scene.color).all() and (unread["screen"] == scene.color).all()


def test_a_traceback_does_not_hold_a_closed_renderers_images(device, driver):
    graph = rg.Graph()
    graph.image("large", size=(1024, 1024), persistent=True)
    graph.fullscreen_pass("copy", COPY, color="screen", bind={"src": "large"})
    with pytest.raises(rg.DeviceError) as kept, rg.Renderer(graph, (4, 4), device=device) as renderer:
        driver.fail_once(OUT_OF_HOST_MEMORY, name="vkCreateGraphicsPipelines")
        renderer.render()
    assert kept.value.__traceback__ and "Image" not in driver.alive


def test_a_texture_dropped_in_flight_is_destroyed_only_after_its_frame(device, driver):
    graph = rg.Graph()
    copy = graph.fullscreen_pass("copy", COPY, color="screen")
    with rg.Renderer(graph, (2, 2), device=device, frames_in_flight=16) as renderer:
        renderer.wait()

        def never_finished(name):
            return 0 if name == "vkGetSemaphoreCounterValue" else None  # it leaves the old count in place

        driver.fail, frames = never_finished, []
        for value in range(6):
            copy["src"] = rg.Texture(flat(value))
            frames.append(renderer.render("screen"))
        assert driver.calls["vkDestroyImage"] == 0
        driver.fail = lambda name: None
        assert [int(np.ptp(frame["screen"]) + frame["screen"].max()) for frame in frames] == list(range(6))
        for _ in range(17):
            renderer.render()
        renderer.wait()
        assert driver.calls["vkDestroyImage"] >= 5


def test_an_exception_in_a_custom_pass_is_the_callers_own(device):
    scene, broken = Scene(), [True]

    def record(command_buffer, handles):
        if broken:
            raise KeyboardInterrupt

    scene.graph.custom_pass("custom", record, writes="numbers")
    with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
        with contextlib.suppress(KeyboardInterrupt):
            renderer.render()
            pytest.fail("the exception was swallowed")
        broken.clear()
        scene.check(renderer)
