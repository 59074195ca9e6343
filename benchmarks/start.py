"""Where the time from the first import to the first frame goes: python benchmarks/start.py

The frame is that of bench.py's W4. Each run is a new process. The first has an empty cache and compiles the shaders;
the medians are of the others. `wall` is what a user waits for, and `cpu` is the main thread's share of it.

  dependencies  importing the packages that rendergraph needs for a frame
  driver        the time inside Vulkan's functions, with the wait for the frame
  own           all the rest, with the standard library's modules that only rendergraph imports
  hidden        the library's imports on a second thread, while the driver opens the device. What the main thread has to
                wait for of them is in `own`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from importlib import import_module

DEPENDENCIES = "numpy", "vulkan", "pyglm.glm", "platformdirs"
ROWS = "total", "dependencies", "driver", "vkCreateDevice", "own", "import", "device", "first frame", "hidden"
PARTS = {"vkCreateDevice", "import", "device", "first frame"}

spent = defaultdict(lambda: [0.0, 0.0])


@contextmanager
def timing(*rows, less=None):
    """Adds to each of the rows, less what was meanwhile added to another."""

    def now():
        return [clock - other for clock, other in zip((time.perf_counter(), time.thread_time()), spent[less])]  # noqa: B905

    start = now()
    try:
        yield
    finally:
        for clock, end in enumerate(now()):
            for row in rows:
                spent[row][clock] += end - start[clock]


def time_the_driver():
    from rendergraph.vk.api import VulkanApi

    look_up = VulkanApi.__getattr__

    def timed(api, name):
        found = look_up(api, name)
        if not name.startswith("vk"):
            return found

        def call(*arguments):
            wall, cpu = time.perf_counter(), time.thread_time()
            result = found(*arguments)
            wall, cpu = time.perf_counter() - wall, time.thread_time() - cpu
            for row in spent["driver"], spent[name]:
                row[:] = row[0] + wall, row[1] + cpu
            return result

        setattr(api, name, call)
        return call

    VulkanApi.__getattr__ = timed


def start(options):
    with timing("total", "dependencies"):
        for name in DEPENDENCIES:
            import_module(name)
    import common

    with timing("total", "own", "import"):
        import rendergraph as rg
    from peer_rendergraph import Peer

    from rendergraph.app import device

    time_the_driver()
    device.import_module = timing_calls(device.import_module)
    sizes, peer = common.sizes_for(False, False), object.__new__(Peer)
    with timing("total"), timing("own", "device", less="driver"):
        peer.gpu, peer.renderer = rg.Device(**options), None
    with timing("total"), timing("own", "first frame", less="driver"):
        _, run = next(peer.readback(sizes))
        run.frame(common.params(3))
    print(json.dumps({"name": peer.gpu.info.name, **{row: spent[row] for row in ROWS}}))
    peer.gpu.close()  # which stores the pipelines


def timing_calls(function):
    def call(*arguments):
        with timing("hidden"):
            return function(*arguments)

    return call


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeat", type=int, default=7)
    parser.add_argument("--no-rays", action="store_true", help="open the device with rays=False")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        return start(json.loads(args.child))
    with tempfile.TemporaryDirectory() as cache:
        env = {**os.environ, "RENDERGRAPH_CACHE": cache}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        command = [sys.executable, __file__, "--child", json.dumps({"rays": not args.no_rays})]
        cold, *warm = (json.loads(subprocess.check_output(command, env=env)) for _ in range(1 + args.repeat))
    print(f"{cold['name']}, Python {sys.version.split()[0]}, in ms\n{'':18}{'wall':>8}{'cpu':>8}{'first run':>12}")
    for row in ROWS:
        wall, cpu = (1e3 * statistics.median(run[row][clock] for run in warm) for clock in range(2))
        print(f"{'  ' * (row in PARTS) + row:18}{wall:8.0f}{cpu:8.0f}{1e3 * cold[row][0]:12.0f}")
    return None


if __name__ == "__main__":
    main()
