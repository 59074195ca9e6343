"""What a frame debugger shows: a name on every object, and a label around every pass."""

import numpy as np
import pytest
from planner.generator import scenario
from planner.stage import compare
from programs import COPY

import rendergraph as rg
from rendergraph.vk.api import address, text, vk
from rendergraph.vk.instance import Instance


@pytest.fixture
def log(device, monkeypatch):
    """Listens to the calls of Vulkan itself, so that an object made in any way is seen."""
    import vulkan

    if not device._gpu.instance.can_name:
        pytest.skip("needs VK_EXT_debug_utils")
    unnamed, kinds, names, commands = {}, set(), set(), []

    def on_create(name, *arguments):
        for handle in arguments[-1] if vk.ffi.typeof(arguments[-1]).kind == "array" else [arguments[-1][0]]:
            unnamed[address(handle)] = name
            kinds.add(name)

    def on_call(name, *arguments):
        if name == "vkSetDebugUtilsObjectNameEXT" and (given := text(arguments[1].pObjectName)):
            unnamed.pop(arguments[1].objectHandle, None)
            names.add(given)
        elif name == "vkCmdBeginDebugUtilsLabelEXT":
            commands.append(("begin", text(arguments[1].pLabelName)))
        else:
            commands.append((name, None))

    def heard(name, function, listener):
        def call(*arguments):
            result = function(*arguments)
            listener(name, *arguments)
            return result

        return call

    for name in dir(vulkan.lib):
        is_core = not name[-2:].isupper()
        if is_core and name.startswith(("vkCreate", "vkAllocate")) and name != "vkCreateInstance":
            monkeypatch.setattr(vk, name, heard(name, getattr(vk, name), on_create))
    for name in ("vkCmdPipelineBarrier2", "vkCmdBeginRendering"):
        monkeypatch.setattr(vk, name, heard(name, getattr(vk, name), on_call))
    find = Instance.function

    def function(instance, name):
        return heard(name, find(instance, name), on_call) if "Label" in name or "Name" in name else find(instance, name)

    monkeypatch.setattr(Instance, "function", function)
    return unnamed, kinds, names, commands


def test_every_object_has_a_name(log):
    unnamed, kinds, names, _ = log
    graph = rg.Graph()
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": rg.Texture(np.zeros((2, 2, 4), "u1"))})
    with rg.Device() as device:
        rg.render(graph, (2, 2), device=device)
        for seed in range(4):
            compare(scenario(seed, 10, 2), device)
    assert len(kinds) >= 15, kinds
    assert not unnamed
    assert any(name.startswith('image "screen"') for name in names)
    assert 'pass "show"' in names


def test_each_pass_is_labelled_and_has_at_most_one_barrier_call_before_it(log, device):
    graph = rg.Graph()
    source = rg.Texture(np.zeros((2, 2, 4), "u1"))
    for name in ("left", "right"):
        graph.fullscreen_pass(name, COPY, color=graph.image(name), bind={"src": source})
    graph.fullscreen_pass("join", COPY, color="screen", bind={"src": "left"})
    graph.fullscreen_pass("over", COPY, color="screen", bind={"src": "right"}, scissor=(0, 0, 1, 1))
    with rg.Renderer(graph, (2, 2), device=device, frames_in_flight=1) as renderer:
        renderer.render()
        renderer.render()  # recorded again, with no upload in between
    marks = {"vkCmdPipelineBarrier2": "|", "vkCmdBeginRendering": ":draw", "vkCmdEndDebugUtilsLabelEXT": ")"}
    recorded = "".join(f"({label}" if label else marks[name] for name, label in log[3])
    assert "|(left:draw)(right:draw)|(join:draw)|(over:draw)|" in recorded
