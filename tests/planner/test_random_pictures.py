"""Random graphs on Vulkan, each compared exactly with the numpy interpreter."""

from collections import Counter

from planner.search import search
from planner.stage import compare


def test_random_graphs_equal_the_interpreter_with_and_without_aliasing(device):
    arrays = Counter()

    def on_vulkan(events):
        for alias in (True, False):
            arrays.update(compare(events, device, alias=alias))

    search(on_vulkan, 100)
    print(dict(arrays))
    assert arrays["compared"] > 10 * arrays["unknown"]
