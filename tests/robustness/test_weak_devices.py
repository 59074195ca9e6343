"""Devices that lack formats, features, coherent memory or room."""

import ctypes
import re

import numpy as np
import pytest
from programs import ADD, COPY, FLAT, MANY, MESH, glsl, hlsl, quad
from robustness.faults import amend
from robustness.scene import DOUBLE, EYE, Scene, flat

import rendergraph as rg
from rendergraph.vk import lavapipe
from rendergraph.vk.api import address, vk

VISIBLE, COHERENT, CACHED = 2, 4, 8


def without(monkeypatch, formats, features=~0):
    raws = {getattr(vk, "FORMAT_" + name) for name in formats}

    def change(adapter, format, properties):
        if format in raws:
            properties.optimalTilingFeatures &= ~features

    amend(monkeypatch, "vkGetPhysicalDeviceFormatProperties", change)


def needs_24_bits(device):
    if not device._gpu.adapter.format_properties(vk.FORMAT_D24_UNORM_S8_UINT).optimalTilingFeatures:
        pytest.skip("needs depth of 24 bits")


def outline_graph(depth_format):
    graph = rg.Graph()
    graph.image("depth", depth_format)
    graph["camera"] = EYE
    stencils = rg.Stencil(on_pass="replace"), rg.Stencil("not_equal")
    scene = graph.render_pass("scene", color="screen", depth="depth")
    for stencil, scale, color in zip(stencils, (0.25, 0.5), ((1, 0, 0, 1), (0, 1, 0, 1)), strict=True):
        pipeline = rg.Pipeline(MESH, stencil=stencil if depth_format == "depth_stencil" else None, depth_test="always")
        scene.draw(pipeline, quad(0.25), stencil_ref=1, bind={"model": np.diag([scale, scale, 1, 1]), "color": color})
    return graph


@pytest.mark.parametrize("missing", ["D32_SFLOAT_S8_UINT", "D24_UNORM_S8_UINT"])
def test_either_depth_stencil_format_gives_the_same_outline(device, monkeypatch, missing):
    needs_24_bits(device)
    without(monkeypatch, [missing])
    with rg.Renderer(outline_graph("depth_stencil"), (8, 8), device=device) as renderer:
        frame = renderer.render(["screen", "depth", rg.View("depth", stencil=True)])
        assert renderer._engine.last.physical["depth"].held.stored.raw != getattr(vk, "FORMAT_" + missing)
    inner, outer = np.pad(np.ones((2, 2), bool), 3), np.pad(np.ones((4, 4), bool), 2)
    assert np.array_equal(frame["screen"][..., :2], 255 * np.dstack([inner, outer & ~inner]))
    assert np.array_equal(frame[rg.View("depth", stencil=True)], inner)
    np.testing.assert_allclose(frame["depth"], np.where(outer, 0.25, 1), atol=2**-23)


def test_depth_of_24_bits_is_written_and_read_as_floats(device, monkeypatch):
    needs_24_bits(device)
    without(monkeypatch, ["D32_SFLOAT"])
    graph = rg.Graph()
    graph.image("depth", "depth", persistent=True)
    graph.render_pass("clear", color="screen")
    depth = np.linspace(0, 1, 12).reshape(3, 4)
    with rg.Renderer(graph, (4, 3), device=device) as renderer:
        renderer.write("depth", depth)
        np.testing.assert_allclose(renderer.render("depth")["depth"], depth, atol=2**-23)


def test_without_any_stencil_format_the_stencil_is_not_dropped(device, monkeypatch):
    without(monkeypatch, ["D32_SFLOAT_S8_UINT", "D24_UNORM_S8_UINT"])
    with pytest.raises(rg.DeviceError, match='lacks the format "depth_stencil"'):
        rg.render(outline_graph("depth_stencil"), (8, 8), device=device)


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ("SAMPLED_IMAGE_FILTER_LINEAR", 'cannot filter.*Sampler\\("nearest"\\)'),
        ("COLOR_ATTACHMENT", 'image "wide".*lacks drawing to "rgba32f"'),
        ("COLOR_ATTACHMENT_BLEND", 'cannot blend into image "wide"'),
    ],
)
def test_what_a_format_cannot_do_is_refused_and_the_device_stays_usable(device, monkeypatch, feature, message):
    without(monkeypatch, ["R32G32B32A32_SFLOAT"], getattr(vk, f"FORMAT_FEATURE_{feature}_BIT"))
    graph = rg.Graph("wide")
    graph.image("wide", "rgba32f")
    bind = {"src": rg.Texture(np.ones((2, 2, 4)))}
    graph.fullscreen_pass("copy", rg.Pipeline(COPY, blend="add"), color="wide", bind=bind)
    with pytest.raises(rg.DeviceError, match=message):
        rg.render(graph, (2, 2), device=device)
    scene = Scene()
    assert (rg.render(scene.graph, (2, 2), device=device) == scene.color).all()


def test_cached_memory_that_is_not_coherent_is_preferred_for_readback_and_kept_in_step(device, monkeypatch):
    """The host sees a copy of such memory, which follows it only when it is invalidated."""
    types, shadows = {}, {}
    allocate, map_memory = vk.vkAllocateMemory, vk.vkMapMemory

    def properties(adapter, memory):
        listed = memory.memoryTypes[0 : memory.memoryTypeCount]
        types["real"] = next(at for at, each in enumerate(listed) if each.propertyFlags & CACHED)
        types["fake"], heap = len(listed), listed[types["real"]].heapIndex
        for each in listed:
            each.propertyFlags &= ~CACHED
        memory.memoryTypes[len(listed)] = (VISIBLE | CACHED, heap)
        memory.memoryTypeCount += 1

    def requirements(device, buffer, needs):
        needs.memoryTypeBits |= 1 << types["fake"]

    def allocated(device, info, callbacks, out):
        is_fake = info.memoryTypeIndex == types["fake"]
        info.memoryTypeIndex = types["real"] if is_fake else info.memoryTypeIndex
        types["mapping"] = is_fake
        return allocate(device, info, callbacks, out)

    def mapped(device, memory, offset, nbytes, flags, out):
        result = map_memory(device, memory, offset, nbytes, flags, out)
        if types["mapping"]:
            shadows[address(memory)] = address(out[0]), (shadow := np.full(nbytes, 0xAB, np.uint8))
            out[0] = vk.ffi.cast("void*", shadow.ctypes.data)
        return result

    def invalidated(device, count, span):
        real, shadow = shadows[address(span.memory)]
        ctypes.memmove(shadow.ctypes.data + span.offset, real + span.offset, span.size)

    amend(monkeypatch, "vkGetPhysicalDeviceMemoryProperties", properties)
    amend(monkeypatch, "vkGetBufferMemoryRequirements", requirements)
    amend(monkeypatch, "vkInvalidateMappedMemoryRanges", invalidated)
    monkeypatch.setattr(vk, "vkAllocateMemory", allocated)
    monkeypatch.setattr(vk, "vkMapMemory", mapped)
    scene = Scene()
    with rg.Renderer(scene.graph, (4, 4)) as renderer:
        for step in scene.story(renderer):
            step()
    assert shadows


def _drawn(pipeline, **options):
    return lambda graph: graph.render_pass("p", color="screen").draw(pipeline, quad(), **options)


def _compute(graph, threads=4):
    graph.buffer("doubled", np.zeros(64, np.uint32))
    graph.compute_pass("p", DOUBLE, threads=threads, bind={"numbers": np.arange(64)})


def _many(graph):
    bind = {"models": np.tile(EYE, (100, 1, 1))}
    graph.render_pass("p", color="screen").draw_many(rg.Pipeline(MANY), [quad(color=EYE)], [0] * 100, bind=bind)


def _indirect(graph, count=None):
    graph.buffer("commands", np.zeros((2, 5), np.uint32))
    graph.buffer("count", np.zeros(1, np.uint32))
    graph.render_pass("p", color="screen").draw(rg.Pipeline(MESH), quad(), indirect="commands", count=count)


def _two_targets(graph):
    shader = glsl("layout(location=0) out vec4 a; layout(location=1) out vec4 b; void main() { a = b = vec4(1); }")
    graph.fullscreen_pass("p", rg.Pipeline(shader, blend=["add", None]), color=["screen", graph.image("other")])


def _sampled(graph):
    graph.fullscreen_pass("p", COPY, color="screen", bind={"src": rg.Texture(flat(0))})


def _fragment_store(graph):
    graph.buffer("hits", np.zeros(1, np.uint32))
    shader = hlsl("RWStructuredBuffer<uint> hits; float4 ps_main() : SV_Target { hits[0] = 1; return 0; }")
    graph.fullscreen_pass("p", shader, color="screen")


def _doubles(graph):
    shader = glsl("uniform B { vec4 color; }; out vec4 o; void main() { o = vec4(dvec4(color) * 0.3LF); }")
    graph.fullscreen_pass("p", shader, color="screen")


def refused_then_usable(device, declare, message):
    graph = rg.Graph()
    declare(graph)
    if "p" in graph.passes and "doubled" not in graph._state.buffers:
        graph["camera"] = graph["model"] = EYE
        graph["color"] = (1, 1, 1, 1)
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        with pytest.raises(rg.DeviceError, match=message) as caught:
            renderer.render()
        assert re.search(r'pass "p".*test_weak_devices.py:\d+', str(caught.value))
        graph.passes["p"].remove()
        graph.render_pass("clear", color=rg.View("screen", clear=(0, 1, 0, 1)))
        assert (renderer.render("screen")["screen"] == (0, 255, 0, 255)).all()


@pytest.mark.filterwarnings("ignore:the graph binds")
@pytest.mark.parametrize(
    ("feature", "declare"),
    [
        ("fillModeNonSolid", _drawn(rg.Pipeline(MESH, polygon="line"))),
        ("multiDrawIndirect", _indirect),
        ("multiDrawIndirect", lambda graph: _indirect(graph, "count")),
        ("drawIndirectFirstInstance", _many),
        ("independentBlend", _two_targets),
        ("fragmentStoresAndAtomics", _fragment_store),
        ("shaderFloat64", _doubles),
    ],
)
def test_a_missing_feature_is_named_with_the_pass_that_needs_it(device, monkeypatch, feature, declare):
    monkeypatch.setattr(device._gpu.adapter, "features", device._gpu.adapter.features - {feature})
    refused_then_usable(device, declare, f"needs the feature {feature}")


@pytest.mark.filterwarnings("ignore:the graph binds")
@pytest.mark.parametrize(
    ("limit", "value", "declare"),
    [
        ("maxUniformBufferRange", 64, _drawn(rg.Pipeline(MESH))),
        ("maxStorageBufferRange", 128, _compute),
        ("maxStorageBufferRange", 1024, _many),
        ("maxDrawIndirectCount", 16, _many),
        ("maxComputeWorkGroupInvocations", 2, _compute),
        ("maxPerStageDescriptorStorageBuffers", 1, _compute),
        ("maxPerStageDescriptorSampledImages", 0, _sampled),
        ("maxColorAttachments", 1, _two_targets),
        ("maxVertexInputBindings", 1, _many),
    ],
)
def test_a_small_limit_is_named_with_the_pass_that_exceeds_it(device, monkeypatch, limit, value, declare):
    monkeypatch.setattr(device._gpu.limits, limit, value)
    refused_then_usable(device, declare, "allows at most")


def test_fallbacks_for_what_is_optional_give_the_same_picture(device, monkeypatch):
    gpu = device._gpu
    monkeypatch.setattr(gpu.adapter, "features", gpu.adapter.features - {"drawIndirectCount"})
    monkeypatch.setattr(gpu.adapter.families[gpu.adapter.graphics_family], "timestampValidBits", 0)
    monkeypatch.setattr(gpu.limits, "maxDescriptorSetUniformBuffersDynamic", 1)
    monkeypatch.setattr(gpu.limits, "minUniformBufferOffsetAlignment", 256)
    monkeypatch.setattr(gpu.limits, "bufferImageGranularity", 65536)
    scene = Scene()
    with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
        for step in scene.story(renderer):
            step()
        scene.set_objects(2)  # the commands of the objects that went must not run
        scene.check(renderer)
        assert renderer.timings == {}


@pytest.mark.parametrize(("vendor", "unread"), [(0x10DE, "STORE"), (0x1002, "DONT_CARE")], ids=["NVIDIA", "AMD"])
def test_an_unread_target_is_discarded_unless_that_can_hang_the_gpu(device, monkeypatch, vendor, unread):
    stores = []

    def note(commands, info):
        stores.append((info.pColorAttachments[0].storeOp, info.pDepthAttachment.storeOp))

    monkeypatch.setattr(device._gpu.adapter.properties, "vendorID", vendor)
    amend(monkeypatch, "vkCmdBeginRendering", note)
    graph = rg.Graph()
    scene = graph.render_pass("scene", color="screen", depth=graph.image("depth", "depth"))
    scene.draw(rg.Pipeline(MESH), quad(), bind={"camera": EYE, "model": EYE, "color": (1, 1, 1, 1)})
    assert (rg.render(graph, (2, 2), device=device) == 255).all()
    assert set(stores) == {(vk.ATTACHMENT_STORE_OP_STORE, getattr(vk, "ATTACHMENT_STORE_OP_" + unread))}


def test_a_pass_of_many_textures_needs_no_proc_folder_on_another_driver(device, monkeypatch, tmp_path):
    monkeypatch.setattr(lavapipe, "drives", lambda gpu: False)
    monkeypatch.setattr(lavapipe, "Path", lambda path: tmp_path / "missing")
    graph = rg.Graph()
    scene = graph.render_pass("scene", color="screen")
    vertex = hlsl("""float4 vs_main(float3 position : POSITION, out float2 uv : TEXCOORD) : SV_Position {
        uv = 0.5; return float4(position, 1); }""")
    pipeline, mesh = rg.Pipeline(vertex=vertex, fragment=COPY), quad()
    for number in range(400):  # enough descriptor sets for the largest pool
        scene.draw(pipeline, mesh, bind={"src": rg.Texture(flat(number % 256, 1))})
    assert (rg.render(graph, (1, 1), device=device) == 399 % 256).all()


def test_a_missing_sample_count_lists_those_that_there_are(device, monkeypatch):
    amend(monkeypatch, "vkGetPhysicalDeviceImageFormatProperties", lambda *a: setattr(a[-1], "sampleCounts", 1))
    graph = rg.Graph()
    graph.fullscreen_pass("fill", FLAT, color=graph.image("smooth", samples=4), bind={"color": (1, 1, 1)})
    graph.fullscreen_pass("show", ADD, color="screen", bind={"src": "smooth", "amount": (0, 0, 0)})
    with pytest.raises(rg.DeviceError, match=r'"smooth" \(test_weak_devices.py:\d+\).*lacks samples=4. It has \[1\]'):
        rg.render(graph, (4, 4), device=device)


@pytest.fixture
def twins(device, monkeypatch):
    """Three devices with one name, of which the first lacks a feature."""
    enumerate_devices, queries = vk.vkEnumeratePhysicalDevices, []

    def three(instance, count, out):
        real = vk.ffi.new("VkPhysicalDevice[16]")
        enumerate_devices(instance, vk.ffi.new("uint32_t*", 16), real)
        count[0] = 3
        if out:
            out[0:3] = [real[device.info.index]] * 3
            queries.clear()
        return 0

    def features(adapter, chain):
        if not queries:
            vulkan_12 = vk.ffi.cast("VkPhysicalDeviceVulkan11Features*", chain.pNext).pNext
            vk.ffi.cast("VkPhysicalDeviceVulkan12Features*", vulkan_12).timelineSemaphore = 0
        queries.append(adapter)

    monkeypatch.delenv("RENDERGRAPH_DEVICE", raising=False)
    monkeypatch.setenv("RENDERGRAPH_VALIDATION", "0")  # the layer wants to see the count being asked for
    monkeypatch.setattr(vk, "vkEnumeratePhysicalDevices", three)
    amend(monkeypatch, "vkGetPhysicalDeviceFeatures2", features)
    return device.info.name


def test_identical_cards_are_told_apart_and_a_refusal_gives_each_ones_reason(twins, monkeypatch):
    assert [each.problem for each in rg.devices()] == ["it lacks timelineSemaphore", None, None]
    for select, index in ((None, 1), (2, 2), (twins[:6].upper(), 1)):
        with rg.Device(select) as chosen:
            assert chosen.info.index == index
    monkeypatch.setenv("RENDERGRAPH_DEVICE", "2")
    with rg.Device() as chosen:
        assert chosen.info.index == 2
    for select in (0, 3, "no such card"):
        with pytest.raises(rg.DeviceError, match=r"(?s)0: .*it lacks timelineSemaphore.*1: .*2: "):
            rg.Device(select)


def test_an_old_driver_is_refused_with_its_version(device, monkeypatch):
    amend(monkeypatch, "vkGetPhysicalDeviceProperties", lambda _, it: setattr(it, "apiVersion", 1 << 22 | 1 << 12))
    with pytest.raises(rg.DeviceError, match=r"has Vulkan 1\.1, and 1\.3 is needed"):
        rg.Device()


def test_portability_drivers_are_asked_for_where_the_loader_knows_them(device, monkeypatch):
    seen = []

    def created(info, callbacks, out):
        names = [vk.ffi.string(info.ppEnabledExtensionNames[at]) for at in range(info.enabledExtensionCount)]
        seen.append((info.flags, b"VK_KHR_portability_enumeration" in names))

    amend(monkeypatch, "vkCreateInstance", created)
    rg.devices()
    from rendergraph.vk.instance import _extensions

    offered = "VK_KHR_portability_enumeration" in _extensions(vk.NULL)
    assert seen == [(int(offered), offered)]
