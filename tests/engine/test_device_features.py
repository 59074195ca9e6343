"""`Device.features`, the capabilities that shaders may use, and the functions of extensions."""

import numpy as np
import pytest
from programs import glsl
from robustness.faults import amend

import rendergraph as rg
from rendergraph.vk import features, portability, registry
from rendergraph.vk.api import struct, vk


def drawn(device, text):
    graph = rg.Graph()
    graph.fullscreen_pass("p", glsl(text), color="screen")
    return rg.render(graph, (2, 2), device=device)


def test_every_requirement_is_one_that_the_bindings_know():
    for name, (kind, _) in registry.FIELDS.items():
        assert getattr(struct(kind), name) == 0
    for needs in features.FEATURES.values():
        assert all(need in registry.FIELDS or need in portability.SUBSET or need.startswith("VK_") for need in needs)


def test_a_feature_that_the_driver_denies_is_not_listed(device, monkeypatch):
    assert isinstance(device.features, frozenset) and "wireframe" in device.features
    amend(monkeypatch, "vkGetPhysicalDeviceFeatures2", lambda _, chain: setattr(chain.features, "fillModeNonSolid", 0))
    with rg.Device(device.info) as weaker:
        assert device.features - weaker.features == {"wireframe"}


def test_one_row_switches_on_an_extension_with_those_that_it_builds_on(device, monkeypatch):
    if "VK_KHR_acceleration_structure" not in device._gpu.adapter.extensions():
        pytest.skip("needs a device with acceleration structures")
    monkeypatch.setitem(features.FEATURES, "trial", ("accelerationStructure", "bufferDeviceAddress"))
    monkeypatch.setattr(features, "WANTED", features._wanted())
    with rg.Device(device.info) as stronger:
        gpu, sizes = stronger._gpu, struct("AccelerationStructureBuildSizesInfoKHR")
        assert "trial" in stronger.features and "VK_KHR_deferred_host_operations" in gpu.extensions
        aabbs = struct("AccelerationStructureGeometryAabbsDataKHR", stride=24)  # which `aabbs[0]` does not keep alive
        boxes = {"aabbs": aabbs[0]}
        shape = struct("AccelerationStructureGeometryKHR", geometryType=vk.GEOMETRY_TYPE_AABBS_KHR, geometry=boxes)
        info = struct("AccelerationStructureBuildGeometryInfoKHR", type=1, geometryCount=1, pGeometries=shape)
        gpu.functions.vkGetAccelerationStructureBuildSizesKHR(gpu.raw, 1, info, [100], sizes)
        assert sizes.accelerationStructureSize > 0


def test_a_function_that_the_device_lacks_is_named(device):
    with pytest.raises(rg.DeviceError, match="vkCmdCuLaunchKernelNVX"):
        device._gpu.functions.vkCmdCuLaunchKernelNVX  # noqa: B018


VIEW = "#extension GL_EXT_multiview : require\nout vec4 c; void main() { c = vec4(gl_ViewIndex, 1, 0, 1); }"
VOTE = "#extension GL_KHR_shader_subgroup_vote : require\nout vec4 c; void main() { c = vec4(subgroupAll(true)); }"


def test_a_capability_that_the_device_has_just_works(device):
    assert np.all(drawn(device, VIEW) == (0, 255, 0, 255))
    assert np.all(drawn(device, VOTE) == 255)


@pytest.mark.parametrize(
    ("text", "capability", "feature"),
    [(VIEW, "MultiView", "multiview"), (VOTE, "GroupNonUniformVote", "VK_SUBGROUP_FEATURE_VOTE_BIT")],
    ids=["feature", "property"],
)
def test_a_capability_that_the_device_lacks_is_named(device, monkeypatch, text, capability, feature):
    monkeypatch.setattr(device._gpu.adapter, "features", device._gpu.adapter.features - {feature})
    with pytest.raises(rg.DeviceError, match=f'pass "p".*capability {capability}, so it needs the feature {feature}'):
        drawn(device, text.replace("vec4 c", "vec4 d").replace("c =", "d ="))


def test_a_capability_that_needs_more_than_a_switch_is_named(device):
    text = (
        "#extension GL_EXT_fragment_invocation_density : require\nout vec4 c; void main() { c = gl_FragSizeEXT.xxxx; }"
    )
    with pytest.raises(rg.DeviceError, match="capability FragmentDensityEXT, which rendergraph does not support"):
        drawn(device, text)


def test_so_is_one_that_brings_a_type_of_its_own(device):
    text = """#extension GL_NV_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        out vec4 c; void main() { fcoopmatNV<32, gl_ScopeSubgroup, 8, 8> m; m[0] = gl_FragCoord.x; c = vec4(m[0]); }"""
    with pytest.raises(rg.DeviceError, match="capability CooperativeMatrixNV, which rendergraph does not support"):
        drawn(device, text)
