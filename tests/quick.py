"""Which tests `./run test --quick` takes: a fixed number, spread over the modules, so it stays quick as they grow."""

from collections import defaultdict
from itertools import chain, zip_longest

COUNT = 600
# These start many programs, install, or search at length. A single test that takes seconds is marked `slow` instead.
SLOW_MODULES = {
    *("batch/test_batch", "batch/test_dataset", "engine/test_start", "release/test_docs", "release/test_package"),
    *("planner/test_mutations", "planner/test_random_pictures", "planner/test_random_plans"),
    *("robustness/test_driver_faults", "robustness/test_process", "robustness/test_soak"),
    *("samples/test_gallery", "spirv/test_bundled", "tools/test_notebook"),
}


def quick_ones(items):
    """Modules take turns. Each gives one case of each of its functions before a second of any."""
    modules = defaultdict(lambda: defaultdict(list))
    for item in items:
        if not _is_slow(item):
            modules[item.path][item.originalname].append(item)
    return _in_turns(_in_turns(functions.values()) for functions in modules.values())[:COUNT]


def _is_slow(item):
    if f"{item.path.parent.name}/{item.path.stem}" in SLOW_MODULES or item.get_closest_marker("slow"):
        return True
    return "desktop" in item.fixturenames


def _in_turns(groups):
    return [item for item in chain.from_iterable(zip_longest(*groups)) if item]
