"""Headless benchmark of Python GPU libraries. Prints one JSON line per measurement, then a table.

    python benchmarks/bench.py rendergraph floor bazalt wgpu moderngl zengl [--repeat 3] [--only W1 W3]

  W1  32 passes, with a uniform changed each frame
  W2  10,000 moving objects
  W3  a 1080p frame into numpy
  W4  from the start of the process to its first frame
  W5  a 1080p numpy frame in, two passes, a frame out

Each library does each workload in the fastest ways that it offers, in a process of its own. `floor` is hand-written
Vulkan, recorded once: the limit. The others need: pip install bazalt wgpu moderngl zengl glcontext

  ok            the pictures matched their numpy references; no other figure counts without it
  fps           frames / wall time, with the GPU drained at the end
  cpu_us        median wall time of one frame's calls, issued to an idle GPU (no back-pressure)
  cpu_awake_us  the same, on a core that spins while the GPU works, where it would sleep in the driver's wait
  cpu_total_us  process CPU time per frame in the fps run, driver threads and spinning included
  peak_mb       with --scale, on Linux: the most memory that the workload's process has held so far, inputs included
"""

import argparse
import functools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np
import report
from common import WORKLOADS

HERE = Path(__file__).parent
MAX_BAD = 0.01  # the share of pixels that may be beyond the tolerance: triangle edges
STARTS = 3


def run_peer(peer, args):
    """Yield the rows of one peer."""
    if "W4" in args.only:  # first, so that "first_s" meets the coldest caches
        yield time_start(peer, args)
    chosen = [name for name in WORKLOADS if name in args.only]
    for group in [[name] for name in chosen] if args.scale else [chosen]:
        if group:
            yield from spawn(peer, group, args)


def time_start(peer, args):
    seconds = []
    for _ in range(STARTS):
        start = time.monotonic()
        row = spawn(peer, ["W4"], args)[-1]
        if not row["ok"]:
            return row
        seconds.append(round(row["done"] - start, 3))
    return {"peer": peer, "workload": "W4", "first_s": seconds[0], "best_s": min(seconds), "ok": True}


def spawn(peer, workloads, args):
    """Measure in a new process. Its pictures are checked here, so that the references cost it no time or memory."""
    with tempfile.TemporaryDirectory() as folder:
        job = {"peer": peer, "workloads": workloads, "folder": folder}
        job |= {"seconds": args.seconds, "quick": args.quick, "scale": args.scale}
        command = [sys.executable, HERE / "measure.py", json.dumps(job)]
        try:
            child = subprocess.run(command, stdout=subprocess.PIPE, timeout=args.timeout)
            output, status = child.stdout, child.returncode
        except subprocess.TimeoutExpired as late:
            output, status = late.stdout or b"", "timeout"
        rows = [checked(json.loads(line), args) for line in output.splitlines() if line.startswith(b"{")]
    return [*rows, {"peer": peer, "ok": False, "error": f"{' '.join(workloads)}: exit {status}"}] if status else rows


def checked(row, args):
    if "pictures" not in row:
        return row
    name = "W3" if row["workload"] == "W4" else row["workload"]
    sizes, bad = common.sizes_for(args.quick, args.scale), 0.0
    for frame, file in row.pop("pictures"):
        picture = np.load(file)
        shares = (bad_share(picture, each, WORKLOADS[name].tolerance) for each in references(name, sizes, frame))
        bad = max(bad, min(shares))
    if args.save:
        from PIL import Image

        args.save.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(args.save / "{workload}_{peer}_{variant}.png".format(**row))
    return row | {"ok": bad <= MAX_BAD, "bad_pixels": round(bad, 5)}


@functools.cache
def references(name, sizes, frame):
    return [reference(sizes, frame) for reference in WORKLOADS[name].references]


def bad_share(picture, expected, tolerance):
    if picture.shape != expected.shape or picture.dtype != np.uint8:
        return 1.0
    return float((np.abs(picture.astype("i2") - expected).max(2) > tolerance).mean())


def main():
    peers = sorted(path.stem.removeprefix("peer_") for path in HERE.glob("peer_*.py"))
    workloads = sorted([*WORKLOADS, "W4"])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", nargs="+", choices=peers, metavar="PEER", help=", ".join(peers))
    parser.add_argument("--only", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--quick", action="store_true", help="small pictures, for a software driver")
    parser.add_argument("--scale", action="store_true", help="320 passes, 100,000 objects and 4K, with peak memory")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="run N times; the table has the medians")
    parser.add_argument("--seconds", type=float, default=1.0, help="length of each fps run")
    parser.add_argument("--timeout", type=float, default=120, help="limit per process, in seconds")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write the checked pictures here")
    args = parser.parse_args()

    rows = []
    for peer in args.peers * args.repeat:  # in turns, so that a slow minute does not fall on one peer
        for row in run_peer(peer, args):
            print(json.dumps(row), flush=True)
            rows.append(row)
    print(report.table(rows, args.peers, common.sizes_for(args.quick, args.scale)))
    return 0 if all(row.get("ok", True) for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
