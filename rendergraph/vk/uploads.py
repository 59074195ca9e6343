"""Work between frames. It joins the next submission, so it neither waits for earlier frames nor alters them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rendergraph.graph.checks import Array
from rendergraph.vk.api import Raw
from rendergraph.vk.buffers import Buffer, Lease, Pool
from rendergraph.vk.commands import EVERYTHING, Commands
from rendergraph.vk.gpu import Handle
from rendergraph.vk.memory import Allocator
from rendergraph.vk.queues import Signal

Job = Callable[[Commands], None]

_LARGE = 1 << 20  # from here on, data crosses the bus on the transfer queue, while earlier frames still render


class _Staging(NamedTuple):
    memory: Array
    source: Buffer  # what a job copies from
    transfer: Handle | None  # commands that fill `source` from `memory`, where those differ


class Staged(NamedTuple):
    buffer: Buffer
    nbytes: int
    lease: object


def _staging(allocator: Allocator, nbytes: int) -> _Staging:
    gpu = allocator.gpu
    host = Buffer(gpu, nbytes, "an upload").allocate(allocator, "staging")
    if gpu.transfer is None or nbytes < _LARGE:
        return _Staging(host.mapped(), host, None)
    near = Buffer(gpu, nbytes, "an upload, on the device", shared=True).allocate(allocator, "device")
    commands = Commands(gpu, "an upload", queue=gpu.transfer)
    commands.barrier(EVERYTHING)  # after its own last run
    commands.copy(host, near)
    return _Staging(host.mapped(), near, commands.end())


class Uploads:
    def __init__(self, allocator: Allocator) -> None:
        self._gpu, self._allocator = allocator.gpu, allocator
        self._pool = Pool(self._gpu, partial(_staging, allocator))
        self._in_transit: list[Lease[_Staging] | _Staging] = []
        self.jobs: list[Job] = []

    def stage(self, array: Array, *, recurring: bool) -> Staged:
        """Capture `array`. What is uploaded again and again reuses its staging memory."""
        lease = self._pool.take(array.nbytes) if recurring else None
        staging = lease.item if lease else _staging(self._allocator, array.nbytes)
        np.ndarray(array.shape, array.dtype, staging.memory)[...] = array
        if staging.transfer and self._gpu.transfer:
            self._in_transit.append(lease or staging)
            self._gpu.transfer.submit([staging.transfer.raw])
        return Staged(staging.source, array.nbytes, lease or staging)

    def submit(
        self, buffers: list[Raw], jobs: Sequence[Job] = (), waits: Sequence[Signal] = (), signals: Sequence[Signal] = ()
    ) -> int:
        """Submit the pending jobs, then `jobs`, then `buffers`, each after all that came before."""
        gpu, recorded = self._gpu, None
        if self.jobs or jobs:
            commands = Commands(gpu, "uploads")
            commands.barrier(EVERYTHING)
            for job in (*self.jobs, *jobs):
                job(commands)
                commands.barrier(EVERYTHING)
            recorded = commands.end()
        if self._in_transit and gpu.transfer:
            waits = [*waits, (gpu.transfer.timeline, gpu.transfer.submitted)]
        serial = gpu.queue.submit([recorded.raw, *buffers] if recorded else buffers, waits, signals)
        self.jobs.clear()
        self._in_transit.clear()
        return serial

    @property
    def pending(self) -> bool:
        return bool(self.jobs or self._in_transit)

    def trim(self) -> None:
        self._pool.close()
        self._pool = Pool(self._gpu, partial(_staging, self._allocator))

    def close(self) -> None:
        self._pool.close()
