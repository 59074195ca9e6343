"""What was read back stays valid, keeps no closed device, and takes no more memory than it must."""

import gc

import numpy as np
import pytest
from programs import FLAT, glsl

import rendergraph as rg
from rendergraph.vk import host_buffers
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.host_buffers import can_import
from rendergraph.vk.images import Image

SMALL, LARGE = (8, 8), (200, 100)
ADD_ONE = "layout(local_size_x = 1) in; buffer B {{ {} numbers[]; }}; void main() {{ numbers[0] += 1; }}"


def flat():
    graph = rg.Graph()
    graph.image("screen", "r32f")
    graph.fullscreen_pass("fill", FLAT, color="screen")
    return graph


def numbered(graph, renderer, number):
    graph["color"] = number, 0, 0, 0
    return renderer.render("screen")


def refuse_imports(monkeypatch):
    allocate, invalid_handle = vk.vkAllocateMemory, -1000072003

    def refusing(device, info, *rest):
        kind = info.pNext and vk.ffi.cast("VkMemoryAllocateInfo*", info.pNext).sType
        imports = kind == vk.STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT
        return invalid_handle if imports else allocate(device, info, *rest)

    monkeypatch.setattr(vk, "vkAllocateMemory", refusing)


@pytest.mark.parametrize("ending", ["closed", "dropped"])
@pytest.mark.parametrize(("size", "imports"), [(SMALL, True), (LARGE, True), (LARGE, False)])
def test_results_outlive_their_device_without_keeping_it(device, monkeypatch, size, imports, ending):
    if not imports:
        refuse_imports(monkeypatch)
    graph = flat()
    renderer = rg.Renderer(graph, size)
    gpu, frames = renderer._gpu, [numbered(graph, renderer, number) for number in range(4)]
    early = [frames[0]["screen"][::2], frames[1].tensor("screen"), renderer.read()]
    if ending == "closed":
        renderer.close()
    del renderer
    gc.collect()
    assert not gpu.live and not gpu._teardown
    late = [frames[2]["screen"], frames[3].tensor("screen")]
    del frames
    arrays = [np.from_dlpack(each, device="cpu") for each in early + late]
    assert [np.unique(array).tolist() for array in arrays] == [[0], [1], [3], [2], [3]]
    early[0][...] = late[0][...] = 7


def test_steady_large_readbacks_copy_and_allocate_nothing(device, vulkan_calls):
    if not can_import(device._gpu):
        pytest.skip("needs a device that writes to the host's memory")
    graph, places = flat(), set()
    with rg.Renderer(graph, LARGE, device=device) as renderer:
        held = numbered(graph, renderer, -1)["screen"]
        for number in range(12):
            if number == 6:
                vulkan_calls.clear()
            array = numbered(graph, renderer, number)["screen"]
            assert (array == number).all() and not array.flags.owndata
            places.add(array.ctypes.data)
        assert len(places) == 2 and not vulkan_calls["vkAllocateMemory"] and (held == -1).all()


def test_frames_that_are_collected_unread_do_not_use_up_the_allocations(device, monkeypatch):
    monkeypatch.setattr(host_buffers, "_MOST_IMPORTS", 2)
    graph = flat()
    with rg.Renderer(graph, LARGE) as renderer:
        frames = [numbered(graph, renderer, number) for number in range(5)]
        assert sum(each.can_lend for each in renderer._gpu.survivors) <= 2
    assert [frame["screen"].mean() for frame in frames] == [*range(5)]


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize(("kind", "shape"), [("float", (2**20,)), ("vec4", (2**18, 4))])
def test_a_buffer_with_data_is_uploaded_and_read_with_no_copy_to_spare(device, monkeypatch, kind, shape, in_place):
    if not in_place:
        monkeypatch.setattr(Buffer, "is_writable", False)
    graph, data = rg.Graph(), np.arange(2**20, dtype="f4").reshape(shape)
    graph.buffer("numbers", data, nbytes=data.nbytes + 16)
    graph.compute_pass("add", glsl(ADD_ONE.format(kind)), threads=1)
    graph.render_pass("clear", color="screen")
    data[0] += 1
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        numbers = renderer.render("numbers")["numbers"]
        assert np.array_equal(numbers, data)
        assert not numbers.flags.owndata or not can_import(device._gpu)
        assert not device._gpu.retired, "the upload's memory is still held"


def test_a_readback_does_not_keep_the_images_of_earlier_sizes(device):
    graph = flat()
    with rg.Renderer(graph, (4, 2), device=device) as renderer:
        for size in (4, 2), (2, 4), (8, 1), (1, 8):  # which all land in one buffer
            renderer.resize(size)
            for number in range(4):
                numbered(graph, renderer, number)["screen"]
        gc.collect()
        kept = {each.spec.extent[:2] for each in gc.get_objects() if type(each) is Image and "screen" in each.name}
        assert (1, 8) in kept and kept.isdisjoint({(4, 2), (2, 4)})
