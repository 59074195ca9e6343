"""Random graphs on Vulkan, each compared exactly with the numpy interpreter."""

from collections import Counter

from planner.search import search
from planner.stage import compare

import rendergraph as rg


def test_random_graphs_equal_the_interpreter_with_and_without_aliasing(device):
    arrays = Counter()

    def on_vulkan(events):
        try:
            for alias in (True, False):
                arrays.update(compare(events, device, alias=alias))
            arrays["graphs"] += 1
        except rg.DeviceError as error:
            if "lavapipe cannot resolve" not in str(error):
                raise

    # Mesa 22 compiles a shader again for each format and shape of image that it reads, so it gets fewer graphs.
    is_slow = device.info.name.startswith("llvmpipe") and device._gpu.adapter.properties.driverVersion >> 22 < 24
    least = 30 if is_slow else 100
    search(on_vulkan, least * 6 // 5)
    print(dict(arrays))
    assert arrays["graphs"] >= least
    assert arrays["compared"] > 10 * arrays["unknown"]
