"""Every GPU test shares one device, must close its renderers, and must draw no message from validation."""

import contextlib
import gc
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from devices.mask import masked
from devices.profiles import PROFILES
from quick import quick_ones

import rendergraph as rg
from rendergraph.engine.results.readback import ReadbackBuffer
from rendergraph.vk.api import vk

# The folders and modules in which drivers differ most. CI gives other GPU tests one driver; --drivers adds the other.
BOTH_DRIVERS = {"images", "present", "spirv", "tables", "textures"} | {
    f"test_{name}" for name in ("features", "replay", "stored_pictures", "view", "waits", "weak_devices", "window")
}


def pytest_addoption(parser):
    parser.addoption("--as-device", choices=PROFILES, help="present lavapipe to every test as this device")
    parser.addoption("--every-profile", action="store_true", help="run every picture of every sample on every profile")


def pytest_configure(config):
    for marker in (
        "both_compilers: a shader test with no device that `./run test` runs with each glslc",
        "other_devices: `./run test --drivers` runs it with --every-profile",
        "slow: takes seconds, so `./run test --quick` leaves it out",
        "quick: one of those that quick.py chooses",
    ):
        config.addinivalue_line("markers", marker)


def pytest_collection_modifyitems(items):
    cases = Counter()
    for item in items:
        cases[item.path, item.originalname] += 1
        if "device" in item.fixturenames:
            item.add_marker(pytest.mark.gpu)
            case = cases[item.path, item.originalname]
            # Of many cases, both drivers take every third. Some ways to present exist on Debian's alone.
            is_spare = case > 3 and case % 3 and item.path.parent.name != "present"
            if BOTH_DRIVERS.isdisjoint({item.path.stem, item.path.parent.name}) or "[slang" in item.name or is_spare:
                item.add_marker(pytest.mark.one_driver)
        elif item.path.parent.name == "spirv" and "slang" not in item.name:
            item.add_marker(pytest.mark.both_compilers)
    for item in quick_ones(items):
        item.add_marker(pytest.mark.quick)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test skips where the library rightly names something that the device lacks.

    Not on lavapipe and NVIDIA's driver, for which each test says what it needs: there such an error is a fault.
    """
    try:
        return (yield)
    except (rg.DeviceError, AssertionError) as error:
        device, refusal = item.funcargs.get("device"), error if isinstance(error, rg.Error) else error.__context__
        is_other = device and not device.info.name.startswith(("llvmpipe (", "NVIDIA"))
        if is_other and isinstance(refusal, rg.DeviceError):
            name = re.escape(device.info.name)
            if re.search(rf"{name} (lacks|allows at most [\d,]+ \(max)", str(refusal)):
                item.was_refused = True
                pytest.skip(str(refusal))
        raise


@pytest.fixture(scope="session")
def _shared_device(request):
    profile = PROFILES.get(request.config.getoption("--as-device"))
    with masked(profile) if profile else contextlib.nullcontext(), rg.Device() as device:
        gc.freeze()  # so that the collections between tests skip all that was imported
        yield device


@pytest.fixture
def device(_shared_device, request):
    """RENDERGRAPH_VALIDATION=1 turns validation on."""
    before, failures = _shared_device._gpu.live, request.session.testsfailed
    yield _shared_device
    left_open = list(_shared_device._renderers)
    for renderer in left_open:
        renderer.close()
    _shared_device._gpu.instance.raise_reports()
    assert not left_open, "the test left a renderer open"
    # The traceback of a failure or of a refusal holds on to things.
    if request.session.testsfailed == failures and not hasattr(request.node, "was_refused"):
        assert _held_for_no_reason(_shared_device, before) <= 0, "Vulkan objects outlived their renderer"


def _held_for_no_reason(device, before):
    """Meshes, textures and arrays that were read back may outlive a test, and rightly keep their objects."""
    gpu = device._gpu
    device._context.assets._single.clear()
    device._context.mesh_trees._built.clear()
    gpu.collect()
    if gpu.live <= before:
        return 0
    gc.collect()
    gpu.collect()
    landings = sum(type(each) is ReadbackBuffer and each.buffer.gpu is gpu for each in gc.get_objects())
    return gpu.live - before - 2 * landings  # a buffer and its memory


@pytest.fixture
def fine_edges(device):
    """For a tolerance that takes vertices to land within 1/256 of a pixel. Vulkan demands only 1/16."""
    if (bits := device._gpu.limits.subPixelPrecisionBits) < 8:
        pytest.skip(f"needs a subPixelPrecisionBits of 8, not {bits}")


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


@pytest.fixture(scope="module")
def desktop():
    """The environment for a program on a new X server."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")) and not os.environ.get("CI"):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "320x240x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield os.environ | {"DISPLAY": f":{int(server.stdout.readline())}", "XDG_SESSION_TYPE": "x11"}
        finally:
            server.terminate()
