"""Finding the loader, and what it lists."""

import os
import sys
from pathlib import Path

import pytest
from robustness.faults import amend, run_python

import rendergraph as rg
from rendergraph.vk.api import listed, vk


def changing(*lists):
    """A count-then-fill function whose list is the next of these at each call."""
    remaining = iter(lists)

    def function(count, out):
        items = next(remaining)
        count[0] = min(count[0], len(items)) if out else len(items)
        if out:
            out[0 : count[0]] = items[: count[0]]
        return vk.INCOMPLETE * (count[0] < len(items))

    return function


@pytest.mark.parametrize(
    "lists",
    [([1, 2, 3], [4]), ([1], []), ([],), ([1], [1, 2], [1, 2], [1, 2, 3], [1, 2, 3], [1, 2, 3])],
    ids=["shrinks", "empties", "is empty", "grows twice"],
)
def test_a_list_may_change_between_its_count_and_its_items(device, lists):
    found = listed(changing(*[[(each, each) for each in items] for items in lists]), "VkExtent2D")
    assert [each.height for each in found] == lists[-1]


def test_an_old_loader_is_refused_with_its_version(device, monkeypatch):
    amend(monkeypatch, "vkEnumerateInstanceVersion", lambda out: out.__setitem__(0, 1 << 22 | 2 << 12 | 131))
    for call in rg.Device, rg.devices:
        with pytest.raises(rg.DeviceError, match=r"loader has version 1\.2, and 1\.3 is needed.*libvulkan1"):
            call()
    monkeypatch.setattr(vk, "vkGetInstanceProcAddr", lambda instance, name: vk.NULL)
    with pytest.raises(rg.DeviceError, match=r"loader has version 1\.0"):
        rg.Device()


AS_ON_MACOS = """
    import sys, _cffi_backend
    import rendergraph as rg
    from rendergraph.vk import loader

    class NoBareNames(_cffi_backend.FFI):
        def dlopen(self, name):
            return super().dlopen(name if "/" in name else "/nowhere/" + name)

    _cffi_backend.FFI = NoBareNames
    sys.platform = "darwin"
    try:
        loader.bindings()
    except rg.DeviceError as error:
        sys.exit(print(error))
    sys.platform = "linux"
    import vulkan
    graph = rg.Graph()
    graph.render_pass("clear", color=rg.View("screen", clear=(0, 1, 0, 1)))
    print(rg.render(graph, (1, 1)).ravel(), type(vulkan.ffi).__name__, vulkan.vkEnumerateInstanceVersion() >> 22)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it acts macOS with Linux's loader")
def test_on_macos_the_loader_is_found_outside_the_search_path(device, tmp_path):
    real = next(line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libvulkan.so" in line)
    places = {"VULKAN_SDK": str(tmp_path / "sdk"), "HOMEBREW_PREFIX": str(tmp_path / "brew")}
    for folder in places.values():
        os.makedirs(f"{folder}/lib")
    (tmp_path / "sdk/lib/libvulkan.1.dylib").write_text("for another processor")
    said = run_python(AS_ON_MACOS, **places)
    assert "brew install" in said and "/opt/homebrew/lib" in said and str(tmp_path / "sdk") in said
    (tmp_path / "brew/lib/libvulkan.1.dylib").symlink_to(real)
    assert run_python(AS_ON_MACOS, **places).strip() == "[  0 255   0 255] NoBareNames 1"
