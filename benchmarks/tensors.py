"""1080p frames into a torch CUDA tensor: `frame.tensor` against each peer's readback plus upload.

    python benchmarks/tensors.py [bazalt wgpu moderngl zengl] [--seconds 1]

The frame is bench.py's W3. Each peer is timed in a process of its own, with each of its ways to read back and each way
to upload. Every frame is consumed by a torch kernel, and two are checked against numpy. It needs torch and CUDA.
"""

import argparse
import importlib
import itertools
import json
import subprocess
import sys
import warnings
from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import common
import torch
from bench import MAX_BAD, bad_share
from measure import CHECKED, picture_of, throughput

SIZES = common.Sizes()
PEERS = ("bazalt", "wgpu", "moderngl", "zengl")
TARGET = 3


def direct():
    return lambda picture: torch.from_numpy(picture).to("cuda", non_blocking=True)


def pinned():
    shape = (*SIZES.readback[::-1], 4)
    ring = itertools.cycle([(torch.empty(shape, dtype=torch.uint8).pin_memory(), torch.cuda.Event()) for _ in range(4)])

    def upload(picture):
        staging, sent = next(ring)
        sent.synchronize()
        tensor = staging.copy_(torch.from_numpy(picture)).to("cuda", non_blocking=True)
        sent.record()
        return tensor

    return upload


def uploading(peer):
    for variant, run in peer.readback(SIZES):
        for way in (direct, pinned):
            yield f"{variant}, {way.__name__}", replace(run, frame=lambda x, r=run, up=way(): up(r.frame(x)))  # noqa: B008


def tensors(peer):
    graph, renderer = peer.two_passes(common.PATTERN, SIZES)
    for variant, lag in (("tensor", 0), ("tensor, pipelined", 2)):

        def frame(params, frames=deque(maxlen=lag + 1)):  # noqa: B006
            graph["params"] = params
            frames.append(renderer.render("screen"))
            return torch.from_dlpack(frames[0].tensor("screen"))

        yield variant, common.Run(frame, lag=lag)


def measure(name, seconds):
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    peer = importlib.import_module("peer_" + name).Peer()
    both = SimpleNamespace(drain=lambda: (peer.drain(), torch.cuda.synchronize()))
    for variant, run in itertools.chain(tensors(peer) if name == "rendergraph" else (), uploading(peer)):
        inputs = [common.params(i) for i in range(common.PERIOD)]
        inputs = run.prepare(inputs) if run.prepare else inputs
        consumed = replace(run, frame=lambda data, run=run: run.frame(data).clone())
        fps = throughput(both, consumed, inputs, seconds)["fps"]
        pairs = ((picture_of(consumed, inputs, i).cpu().numpy(), common.reference_readback(SIZES, i)) for i in CHECKED)
        ok = all(bad_share(picture, expected, 1) <= MAX_BAD for picture, expected in pairs)
        print(json.dumps({"peer": name, "variant": variant, "fps": fps, "ok": ok, "device": peer.device}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", nargs="*", default=PEERS, metavar="PEER")
    parser.add_argument("--seconds", type=float, default=1.0, help="length of each run")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        return measure(args.child, args.seconds)

    rows = []
    for name in ("rendergraph", *args.peers):
        command = [sys.executable, __file__, "--child", name, "--seconds", str(args.seconds)]
        lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
        rows += [json.loads(line) for line in lines if line.startswith(b"{")]
    print(rows[0]["device"])
    for row in rows:
        print("{peer:12} {variant:28} {fps:8.0f} frames/s".format(**row), "" if row["ok"] else "WRONG PICTURE")
    best = max((row for row in rows if row["peer"] != "rendergraph"), key=lambda row: row["fps"])
    ratio = rows[0]["fps"] / best["fps"]
    print(f"frame.tensor is {ratio:.1f} times as fast as {best['peer']} ({best['variant']}); the target is {TARGET}.")
    return 0 if ratio >= TARGET and all(row["ok"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
