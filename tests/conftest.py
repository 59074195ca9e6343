"""Every GPU test shares one device, must close its renderers, and must draw no message from validation."""

import contextlib
import gc
from collections import Counter

import pytest

import rendergraph as rg
from rendergraph.vk.api import vk


def pytest_collection_modifyitems(items):
    for item in items:
        if "device" in item.fixturenames:
            item.add_marker(pytest.mark.gpu)


@pytest.fixture(scope="session")
def _shared_device():
    with rg.Device() as device:
        gc.freeze()  # so that the collections between tests skip all that was imported
        yield device


@pytest.fixture
def device(_shared_device):
    """RENDERGRAPH_VALIDATION=1 turns validation on."""
    yield _shared_device
    left_open = list(_shared_device._renderers)
    for renderer in left_open:
        renderer.close()
    _shared_device._gpu.instance.raise_reports()
    assert not left_open, "the test left a renderer open"


@pytest.fixture
def vulkan_calls(device, monkeypatch):
    """Counts the calls of each Vulkan function from here on. Clear it after warming up."""
    import vulkan

    counts = Counter()

    def counted(name):
        function = getattr(vk, name)

        def call(*arguments):
            counts[name] += 1
            return function(*arguments)

        return call

    for name in dir(vulkan.lib):
        with contextlib.suppress(vulkan.ffi.error):  # the loader does not export every extension
            if name.startswith("vk"):
                monkeypatch.setattr(vk, name, counted(name))
    return counts
