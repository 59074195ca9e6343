"""1080p frames into a torch CUDA tensor: `frame.tensor` against each peer's readback plus upload.

    python benchmarks/tensors.py [bazalt wgpu moderngl zengl] [--seconds 1]

The frame is bench.py's W3. Each peer is timed in a process of its own, with each of its ways to read back and each way
to upload. It needs torch and CUDA.

  delivered  frames a second that arrive as tensors; two of them are checked against numpy
  used       the same with a torch kernel on each frame, for which the GPU switches to CUDA and back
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
from operator import itemgetter
from types import SimpleNamespace

import common
import torch
from bench import MAX_BAD, bad_share
from measure import CHECKED, picture_of, throughput

SIZES = common.Sizes()
PEERS = ("bazalt", "wgpu", "moderngl", "zengl")
COLUMNS = ("delivered", "used")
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
    for variant, lag in (("tensor", 0), ("tensor, pipelined", 3)):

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
        row = {"peer": name, "variant": variant, "device": peer.device}
        for column, timed in zip(COLUMNS, (run, consumed), strict=True):
            row[column] = throughput(both, timed, inputs, seconds)["fps"]
        pairs = ((picture_of(consumed, inputs, i).cpu().numpy(), common.reference_readback(SIZES, i)) for i in CHECKED)
        ok = all(bad_share(picture, expected, 1) <= MAX_BAD for picture, expected in pairs)
        print(json.dumps(row | {"ok": ok}), flush=True)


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
    print(f"{rows[0]['device']:41} {COLUMNS[0]:>9} {COLUMNS[1]:>9}")
    for row in rows:
        print("{peer:12} {variant:28} {delivered:9.0f} {used:9.0f}".format(**row), "" if row["ok"] else "WRONG PICTURE")
    ratios = []
    for column in COLUMNS:
        best = max((row for row in rows if row["peer"] != "rendergraph"), key=itemgetter(column))
        ratios.append(max(row[column] for row in rows if row["variant"].startswith("tensor")) / best[column])
        print(f"{column}: frame.tensor is {ratios[-1]:.2f} times as fast as {best['peer']} ({best['variant']})")
    return 0 if min(ratios) >= TARGET and all(row["ok"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
