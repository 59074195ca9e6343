"""Work between frames. It joins the next submission, so it neither waits for earlier frames nor alters them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.copying import copy_into
from rendergraph.tensors.arrays import CudaArray
from rendergraph.vk.api import Raw
from rendergraph.vk.buffers import Buffer, Lease, Pool
from rendergraph.vk.commands import EVERYTHING, Commands
from rendergraph.vk.external import SharedBuffer, SharedTimeline, cuda_of
from rendergraph.vk.gpu import Handle
from rendergraph.vk.memory import Allocator
from rendergraph.vk.queues import Signal, Then
from rendergraph.vk.relay import Leg, submit_relay

Job = Callable[[Commands], None]

_LARGE = 1 << 20  # from here on, data crosses the bus on the transfer queue, while earlier frames still render
_SMALL_APERTURE = 256 << 20  # which the driver and every table of values need too


class _Staging(NamedTuple):
    memory: Array
    source: Buffer  # what a job copies from
    transfer: Handle | None  # commands that fill `source` from `memory`, where those differ


class Staged(NamedTuple):
    buffer: Buffer
    nbytes: int
    lease: object


def _reused_staging(allocator: Allocator, nbytes: int) -> _Staging:
    """The host writes the GPU's memory faster than its own, since it need not fetch what it overwrites."""
    if nbytes < _LARGE or allocator.aperture <= _SMALL_APERTURE:
        return _staging(allocator, nbytes)
    near = Buffer(allocator.gpu, nbytes, "an upload").allocate(allocator, "values")
    return _Staging(near.mapped(), near, None)


def _staging(allocator: Allocator, nbytes: int) -> _Staging:
    gpu = allocator.gpu
    host = Buffer(gpu, nbytes, "an upload").allocate(allocator, "staging")
    if gpu.transfer is None or nbytes < _LARGE:
        return _Staging(host.mapped(), host, None)
    near = Buffer(gpu, nbytes, "an upload, on the device").allocate(allocator, "device")
    commands = Commands(gpu, "an upload", queue=gpu.transfer)
    commands.barrier(EVERYTHING)  # after its own last run
    commands.copy(host, near)
    return _Staging(host.mapped(), near, commands.end())


def fill_buffer(buffer: Buffer, staged: Staged, commands: Commands) -> None:
    if staged.nbytes:
        commands.copy(staged.buffer, buffer, nbytes=staged.nbytes)


class Uploads:
    def __init__(self, allocator: Allocator) -> None:
        self._gpu, self._allocator = allocator.gpu, allocator
        self._pool = Pool(self._gpu, partial(_reused_staging, allocator))
        self._in_transit: list[Lease[_Staging] | _Staging] = []
        self._from_cuda: tuple[Pool[SharedBuffer], SharedTimeline] | None = None
        self._cuda_wait: Signal | None = None
        self.jobs: list[Job] = []

    def stage(self, array: Array, *, recurring: bool) -> Staged:
        """Capture `array`. What is uploaded again and again reuses its staging memory."""
        if isinstance(array, CudaArray) and array.cuda is cuda_of(self._gpu):
            return self._stage_in_cuda(array)
        lease = self._pool.take(array.nbytes) if recurring else None
        staging = lease.item if lease else _staging(self._allocator, array.nbytes)
        copy_into(np.ndarray(array.shape, array.dtype, staging.memory), np.asarray(array))
        return self._send(staging, array.nbytes, lease)

    def start_buffer(self, buffer: Buffer, nbytes: int, write: Callable[[Array], None]) -> None:
        """Give a buffer that the GPU has not used zeros, and what `write` puts among the first `nbytes` of them."""
        staging = None if buffer.is_writable else _staging(self._allocator, nbytes)
        memory = staging.memory if staging else buffer.mapped()
        memory[:] = 0
        write(memory)
        if staging:
            self.jobs.append(partial(Commands.clear, target=buffer, value=()))
            self.jobs.append(partial(fill_buffer, buffer, self._send(staging, nbytes, None)))

    def _send(self, staging: _Staging, nbytes: int, lease: Lease[_Staging] | None) -> Staged:
        if staging.transfer and self._gpu.transfer:
            self._in_transit.append(lease or staging)
            self._gpu.transfer.submit([staging.transfer.raw])
        return Staged(staging.source, nbytes, lease or staging)

    def _stage_in_cuda(self, array: CudaArray) -> Staged:
        if self._from_cuda is None:
            pool = Pool(self._gpu, partial(SharedBuffer, self._allocator, array.cuda))
            self._from_cuda = pool, SharedTimeline(self._gpu, array.cuda)
        pool, timeline = self._from_cuda
        lease = pool.take(array.nbytes)
        array.scatter(array.strided._replace(pointer=lease.item.pointer))
        timeline.signal_from_cuda()
        self._cuda_wait = timeline.raw, timeline.value
        self.jobs.append(lease.item.take_from_cuda)
        return Staged(lease.item, array.nbytes, lease)

    def submit(
        self,
        buffers: list[Raw],
        jobs: Sequence[Job] = (),
        waits: Sequence[Signal] = (),
        signals: Sequence[Signal] = (),
        then: Then | None = None,
    ) -> int:
        """Submit the pending jobs, then `jobs`, then `buffers`, each after all that came before.

        With a `Leg` among `buffers`, `waits` and `signals` are for the last submission.
        """
        gpu, recorded, sources = self._gpu, None, list[Signal]()
        if self.jobs or jobs:
            commands = Commands(gpu, "uploads")
            commands.barrier(EVERYTHING)
            for job in (*self.jobs, *jobs):
                job(commands)
                commands.barrier(EVERYTHING)
            recorded = commands.end()
        if self._in_transit and gpu.transfer:
            sources.append((gpu.transfer.timeline, gpu.transfer.submitted))
        if self._cuda_wait:
            sources.append(self._cuda_wait)

        def submitted(serial: int) -> None:
            self.jobs.clear()
            self._in_transit.clear()
            self._cuda_wait = None
            if then:
                then(serial)

        buffers = [recorded.raw, *buffers] if recorded else buffers
        if Leg in map(type, buffers):
            return submit_relay(gpu, buffers, sources, waits, signals, submitted)
        return gpu.queue.submit(buffers, [*waits, *sources], signals, submitted)

    @property
    def pending(self) -> bool:
        return bool(self.jobs or self._in_transit)

    def trim(self) -> None:
        self._close_pools()
        self._pool = Pool(self._gpu, partial(_reused_staging, self._allocator))

    def close(self) -> None:
        self.jobs.clear()
        self._in_transit.clear()
        self._close_pools()

    def _close_pools(self) -> None:
        self._pool.close()
        if self._from_cuda:
            self._from_cuda[0].close()
        self._from_cuda = self._cuda_wait = None
