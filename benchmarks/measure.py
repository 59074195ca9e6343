"""The process in which one peer is timed. bench.py starts it, and checks the pictures that it leaves."""

import importlib
import json
import re
import statistics
import sys
import time
from pathlib import Path

import common
import numpy as np
from common import PERIOD, WORKLOADS

CHECKED = (2, 5)  # the frames whose pictures are checked
WARM_SECONDS = 0.25  # a GPU that stood idle while a workload was set up runs its first frames slowly
clock = time.perf_counter


def throughput(peer, run, inputs, seconds):
    for _ in range(3):  # warm up; the last round sizes the bursts
        start = clock()
        for data in inputs[:2]:
            run.frame(data)
        peer.drain()
    burst = max(4, int(1.0 / (clock() - start)))  # some peers queue without limit: drain about twice a second

    for length in WARM_SECONDS, seconds:
        frames, start, cpu_start = 0, clock(), time.process_time()
        while clock() - start < length:
            run.frame(inputs[frames % PERIOD])
            frames += 1
            if frames % burst == 0:
                peer.drain()
        peer.drain()
    wall, cpu = clock() - start, time.process_time() - cpu_start
    return {"fps": round(frames / wall, 1), "frames": frames, "cpu_total_us": round(cpu / frames * 1e6)}


def call_time(peer, run, inputs, seconds, busy=0.0):
    """The core spins for `busy` seconds before each wait. A core that has slept runs the next frame's code slowly."""
    samples, start = [], clock()
    while len(samples) < 3 or clock() - start < seconds:
        before = clock()
        run.frame(inputs[len(samples) % PERIOD])
        samples.append(clock() - before)
        while clock() - before < samples[-1] + busy:
            pass
        peer.drain()
    return round(statistics.median(samples) * 1e6, 1)


def peak_memory():
    """getrusage would not do: its peak includes that of the parent process."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+) kB", status.read_text())
    return {"peak_mb": int(found[1]) // 1024} if found else {}


def picture_of(run, inputs, frame):
    """End an undrained burst on that frame, so that stale or racing inputs show up."""
    for k in range(frame - 3, frame + 1 + run.lag):
        picture = run.frame(inputs[k % PERIOD])
    return run.read() if run.read else picture


def measure(peer, name, sizes, job):
    workload = WORKLOADS[name]
    shared = [workload.make_input(sizes, i) for i in range(PERIOD)]
    for variant, run in getattr(peer, workload.method)(sizes):
        inputs = run.prepare(shared) if run.prepare else shared
        row = throughput(peer, run, inputs, job["seconds"])
        if run.read:  # otherwise a frame's calls include the wait for its picture
            row["cpu_us"] = call_time(peer, run, inputs, job["seconds"] / 4)
            row["cpu_awake_us"] = call_time(peer, run, inputs, job["seconds"] / 4, busy=2 / row["fps"])
        if job["scale"]:
            row |= peak_memory()
        pictures = [keep(job, f"{name}-{variant}", frame, picture_of(run, inputs, frame)) for frame in CHECKED]
        emit(job, workload=name, variant=variant, pictures=pictures, **row)


def first_frame(peer, sizes, job):
    """W4: import, device, shaders, and the first W3 frame in numpy. A peer's first W3 variant is a blocking one."""
    variants = peer.readback(sizes)
    variant, run = next(variants)
    inputs = [common.params(3)]
    picture = run.frame((run.prepare(inputs) if run.prepare else inputs)[0])
    emit(job, done=time.monotonic(), workload="W4", variant=variant, pictures=[keep(job, "W4", 3, picture)])


def keep(job, label, frame, picture):
    file = Path(job["folder"], f"{label}-{frame}.npy")
    np.save(file, picture)
    return frame, str(file)


def emit(job, **row):
    print(json.dumps({"peer": job["peer"], **row}), flush=True)


def main(job):
    peer = importlib.import_module("peer_" + job["peer"]).Peer()
    sizes = common.sizes_for(job["quick"], job["scale"])
    if job["workloads"] == ["W4"]:
        first_frame(peer, sizes, job)
        return
    emit(job, version=peer.version, device=peer.device)
    for name in job["workloads"]:
        measure(peer, name, sizes, job)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
