"""Exits, threads, the garbage collector, and machines that lack something."""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import COPY
from robustness.faults import run_python
from robustness.scene import Scene, flat

import rendergraph as rg


def test_collecting_garbage_before_each_vulkan_call_frees_nothing_that_the_call_needs(device):
    script = """
    import gc, pytest, rendergraph as rg
    from robustness.faults import Driver
    from robustness.scene import Scene

    class Collecting(dict):
        __missing__ = lambda self, name: 0
        def __setitem__(self, name, count):
            gc.collect()

    driver, scene = Driver(pytest.MonkeyPatch()), Scene()
    rg.plan(scene.graph, (1, 1))
    driver.calls = Collecting()
    gc.freeze()
    with rg.Renderer(scene.graph, (4, 4)) as renderer:
        for step in scene.story(renderer):
            step()
    """
    run_python(script, PYTHONMALLOC="debug")


def test_a_program_may_end_with_everything_open_and_in_flight(device):
    script = """
    import atexit, rendergraph as rg
    from robustness.scene import Scene

    atexit.register(lambda: print(pixels[0, 0].tolist() == list(scene.color)))
    scene = Scene()
    rg.Renderer(scene.graph, (4, 4)).render()  # dropped in flight
    renderer = rg.Renderer(scene.graph, (4, 4))
    pixels = renderer.render("screen")["screen"]
    frames = [renderer.render("screen") for _ in range(3)]
    """
    assert run_python(script) == "True\n"


def test_closing_twice_is_fine_and_any_other_use_is_an_error(device):
    own, graph = rg.Device(), Scene().graph
    renderer = rg.Renderer(graph, (2, 2), device=own)
    renderer.render()
    own.close(), own.close(), renderer.close()
    uses = [renderer.render, renderer.read, renderer.wait, lambda: renderer.write("numbers", [1])]
    uses += [lambda: renderer.resize((1, 1)), lambda: renderer.plan, lambda: renderer.stats, lambda: renderer.timings]
    for use in (*uses, lambda: rg.Renderer(graph, (2, 2), device=own)):
        with pytest.raises(rg.DeviceError, match="closed"):
            use()


def test_threads_that_share_a_device_or_a_renderer_take_turns(device):
    def own_graph(seed):
        scene = Scene()
        with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
            for step in range(15):
                scene.set_red(seed + step, 1 + step % 2), scene.set_objects(seed), scene.write(renderer, step)
                scene.check(renderer)
                steady.check(shared)

    steady, interval = Scene(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with rg.Renderer(steady.graph, (4, 4), device=device) as shared, ThreadPoolExecutor(3) as pool:
            list(pool.map(own_graph, range(3)))
            assert shared.stats.frames == 45
    finally:
        sys.setswitchinterval(interval)


def test_many_devices_leave_nothing_behind(driver, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_VALIDATION", "0")  # loading the layer each time would take most of the test
    graph = rg.Graph()
    graph.render_pass("clear", color=rg.View("screen", clear=1))
    for _ in range(200 if os.environ.get("RENDERGRAPH_SOAK") else 10):
        assert (rg.render(graph, (2, 2)) == 255).all()
        assert driver.alive == {}


def test_five_hundred_resizes_return_to_where_they_began(device, driver):
    graph = rg.Graph()
    graph.render_pass("clear", color=rg.View(graph.image("half", scale=0.5), clear=1))
    graph.copy_pass("show", "half", "screen")

    def settled():
        renderer.resize((8, 8))
        for _ in range(3):
            renderer.render()
            renderer.wait()
        assert renderer.timings
        renderer.wait()
        return driver.alive, renderer.stats.device_bytes

    with rg.Renderer(graph, (8, 8), device=device, frames_in_flight=1) as renderer:
        before = settled()
        for step in range(500):
            renderer.resize((9 + step % 97, 9 + step % 89))
            renderer.render()
        assert settled() == before


def test_five_thousand_textures_need_few_allocations_and_give_them_back(device, driver):
    graph, assets = rg.Graph(), device._context.assets
    textures = [rg.Texture(flat(number % 256, 1), mips=False) for number in range(5000)]
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": textures[-1]})
    for batch in np.array_split(np.array(textures, object), 50):  # as if earlier renderers had drawn them
        [assets.texture(texture, "float", "texture") for texture in batch]
        device._context.finish()
    assert (rg.render(graph, (1, 1), device=device) == 4999 % 256).all()
    assert driver.alive["Image"] == 5000 and driver.calls["vkAllocateMemory"] < 500
    del graph, textures, batch
    gc.collect()
    device._gpu.collect()
    assert driver.alive == {}


WITHOUT_A_LOADER = """
import sys, importlib.abc
class NoLoader(importlib.abc.MetaPathFinder):
    def find_spec(self, name, *rest):
        if name == "vulkan":
            raise OSError("Cannot find Vulkan SDK version.")
sys.meta_path.insert(0, NoLoader())
"""
DOCTOR = """
import rendergraph as rg
from rendergraph.tools.cli import main
print("status", main(["doctor"]))
"""
HEADLESS = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}


def verdicts(report):
    return {line[:12].strip(): line[12:21].strip() for line in report.splitlines()[:-1] if line[0] != " "}


def test_doctor_finds_a_working_machine_in_order(device, desktop):
    report = run_python(DOCTOR, desktop)
    assert all(verdicts(report)[name] == "ok" for name in ("Loader", "Devices", "Compiler", "Display", "Test frame"))
    assert f"{device.info.name} drew the right picture" in report and report.endswith("status 0\n")


def test_without_a_loader_graphs_can_be_planned_and_doctor_says_what_to_install():
    plan = 'graph = rg.Graph(); graph.render_pass("clear", color="screen"); assert rg.plan(graph, (1, 1)).passes'
    report = run_python(WITHOUT_A_LOADER + DOCTOR + plan, HEADLESS)
    assert (verdicts(report)["Loader"], verdicts(report)["Test frame"]) == ("FAILED", "skipped")
    assert "apt install libvulkan1" in report and report.endswith("status 1\n")


def test_without_a_driver_or_a_compiler_doctor_says_what_to_install(device, tmp_path):
    nothing = dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES", "PATH"), str(tmp_path / "absent.json"))
    report = run_python("import sys; sys.modules['slangpy'] = None" + DOCTOR, HEADLESS, **nothing)
    assert [verdicts(report)[name] for name in ("Loader", "Devices", "Compiler")] == ["ok", "FAILED", "FAILED"]
    assert "apt install mesa-vulkan-drivers" in report and "apt install glslc" in report
    assert report.endswith("status 1\n")


def test_validation_is_never_silently_off_and_doctor_needs_neither_it_nor_a_display(device, tmp_path):
    script = """
import pytest
with pytest.raises(rg.DeviceError, match="apt install vulkan-validationlayers"):
    rg.Device(validation=True)
"""
    report = run_python(DOCTOR + script, HEADLESS, VK_LAYER_PATH=str(tmp_path), RENDERGRAPH_VALIDATION="0")
    assert [verdicts(report)[name] for name in ("Validation", "Display", "Test frame")] == ["absent", "absent", "ok"]
    assert report.endswith("status 0\n")
