"""Controls: with one of the library's guards switched off, the validation layer must see what the mask hides."""

import os

import numpy as np
import pytest
from devices.profiles import AMD, APPLE, BARE, MIB, MINIMAL
from programs import COPY, FLAT, MESH, quad

import rendergraph as rg
from rendergraph.vk import images
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.rendering import Targets


def wireframe(graph):
    graph["camera"] = graph["model"] = np.eye(4)
    graph.render_pass("p", color="screen").draw(rg.Pipeline(MESH, polygon="line"), quad(), bind={"color": (1, 1, 1)})


def biased(graph):
    graph.fullscreen_pass(
        "p", COPY, color="screen", bind={"src": rg.Texture([[[1.0] * 4]]), "s": rg.Sampler(lod_bias=1)}
    )


def too_wide(graph):
    graph.fullscreen_pass("p", FLAT, color=graph.image("wide", size=(4097, 1)), bind={"color": (1, 1, 1)})
    graph.fullscreen_pass("q", COPY, color="screen", bind={"src": "wide"})


def blended(graph):
    target = graph.image("sum", "rgba32f")
    graph.fullscreen_pass("p", rg.Pipeline(FLAT, blend="add"), color=target, bind={"color": (1, 1, 1)})
    graph.fullscreen_pass("q", COPY, color="screen", bind={"src": "sum", "s": rg.Sampler("nearest")})


@pytest.mark.skipif(os.environ.get("RENDERGRAPH_VALIDATION", "0") == "0", reason="needs validation")
@pytest.mark.parametrize(
    ("profile", "declare", "report"),
    [
        (MINIMAL, wireframe, "polygonMode-01507"),
        (APPLE, biased, "samplerMipLodBias-04467"),
        (MINIMAL, too_wide, "extent-02252"),
        (MINIMAL, blended, "06062|04727"),
    ],
    ids=["a feature", "the portability subset", "a limit", "a format"],
)
def test_validation_objects_to_what_is_hidden(device_as, monkeypatch, profile, declare, report):
    other, graph, can = device_as(profile), rg.Graph(), images.DeviceFormat.can
    declare(graph)
    with pytest.raises(rg.DeviceError, match=r"lacks|allows at most"):
        rg.render(graph, (2, 2), device=other)
    monkeypatch.setattr(Gpu, "require", lambda *arguments: None)
    monkeypatch.setattr(Gpu, "within", lambda *arguments: None)
    monkeypatch.setattr(
        images.DeviceFormat, "can", lambda self, what: what == "COLOR_ATTACHMENT_BLEND" or can(self, what)
    )
    monkeypatch.setattr(Targets, "demands", lambda self: [])
    with pytest.raises(rg.DeviceError, match=report):
        rg.render(graph, (2, 2), device=other)
    other._gpu.instance.messages.clear()


def test_a_device_with_only_what_vulkan_demands_is_refused_by_name(device_as):
    with pytest.raises(rg.DeviceError, match=r"\(it lacks scalarBlockLayout\)"):
        device_as(BARE)


def test_a_heap_runs_out_at_its_size(device_as):
    other = device_as(AMD)
    allocator, small_heap = other._context.allocator, [2]
    held = allocator.allocate(200 * MIB, 1, small_heap, True, "the first")
    assert other.mask.used(2) >= held.nbytes
    with pytest.raises(rg.DeviceError, match="out of memory"):
        allocator.allocate(100 * MIB, 1, small_heap, True, "the second")
