"""Closing from the user's own functions, in the middle of a frame."""

import contextlib
import gc

import pytest
from present.watching import ramp
from robustness.faults import Driver, run_python

import rendergraph as rg


class Panel:
    """It calls `hooks[name]`, once, from the member of that name."""

    def __init__(self):
        self.hooks = {}

    def call(self, name):
        self.hooks.pop(name, list)()

    @property
    def size(self):
        self.call("size")
        return 8, 8

    @property
    def native(self):
        self.call("native")

    def present(self, pixels):
        self.call("present")


def hooked(panel):
    graph = ramp()
    graph.group("group").before_frame = lambda size: panel.call("before_frame")
    graph.custom_pass("custom", lambda *_: panel.call("record"), writes="screen")
    return graph


@pytest.mark.parametrize("closed", ["renderer", "device"])
@pytest.mark.parametrize("place", ["before_frame", "record", "size", "native", "present"])
def test_a_close_inside_render_frees_everything_as_render_ends(device, monkeypatch, place, closed):
    gc.collect()
    device._gpu.collect()
    driver, panel, own = Driver(monkeypatch), Panel(), rg.Device()
    reports, renderer = own._gpu.instance.messages, rg.Renderer(hooked(panel), panel, device=own)
    panel.hooks[place] = renderer.close if closed == "renderer" else own.close
    with contextlib.nullcontext() if place == "present" else pytest.raises(rg.DeviceError, match="renderer is closed"):
        renderer.render()
    assert not own._renderers and bool(own._gpu.unusable) == (closed == "device")
    with pytest.raises(rg.DeviceError, match="renderer is closed"):
        renderer.render()
    own.close()
    gc.collect()
    assert driver.alive == {} and not reports


@pytest.mark.parametrize(
    ("call", "place"), [("plan", "before_frame"), ("report", "before_frame"), ("report", "record")]
)
def test_a_close_inside_a_plan_or_a_report(device, tmp_path, call, place):
    renderer = rg.Renderer(hooked(panel := Panel()), (8, 8), device=device)
    panel.hooks[place] = renderer.close
    with pytest.raises(rg.DeviceError, match="renderer is closed"):
        renderer.plan if call == "plan" else renderer.report(tmp_path / "report.html")
    assert renderer not in device._renderers


def test_a_close_in_a_frame_within_a_frame_waits_for_the_outer_one(device):
    panels = Panel(), Panel()
    outer, inner = (rg.Renderer(hooked(panel), panel, device=device) for panel in panels)
    panels[0].hooks["before_frame"], panels[1].hooks["before_frame"] = inner.render, outer.close
    with inner, pytest.raises(rg.DeviceError, match="renderer is closed"):
        outer.render()
    assert outer not in device._renderers


def test_a_canvas_that_is_closed_inside_a_frame_closes_all_its_renderers(device):
    canvas, panel = pytest.importorskip("rendercanvas.offscreen").RenderCanvas(size=(8, 8)), Panel()
    renderers = [rg.Renderer(hooked(panel), canvas, device=each) for each in (device, device, None)]
    panel.hooks["before_frame"] = canvas.close
    for renderer in renderers:
        with pytest.raises(rg.DeviceError, match="renderer is closed"):
            renderer.render()
        assert set(renderers).isdisjoint(device._renderers)


@pytest.mark.parametrize("target", ["rg.Window((32, 32))", "RenderCanvas(size=(32, 32))"])
def test_a_window_that_is_closed_inside_a_frame_goes_after_its_swapchain(desktop, device, target):
    pytest.importorskip("rendercanvas")
    script = f"""
    import glfw
    from present.test_closing import *
    from rendercanvas.glfw import RenderCanvas

    driver, destroy, alive = Driver(pytest.MonkeyPatch()), glfw.destroy_window, []
    glfw.destroy_window = lambda window: (alive.append(driver.alive.get("SwapchainKHR")), destroy(window))
    for place in "before_frame", "record":
        window, panel = {target}, Panel()
        renderer = rg.Renderer(graph := hooked(panel), window)
        graph.passes["custom"].enabled = False
        renderer.render()
        graph.passes["custom"].enabled, panel.hooks[place] = True, window.close
        with pytest.raises(rg.DeviceError, match="renderer is closed"):
            renderer.render()
        assert alive == [None], alive
        window.close()
        assert alive.pop() is None and not alive
    """
    run_python(script, desktop)
