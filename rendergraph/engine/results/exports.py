"""Readings that land in memory shared with CUDA.

Each name lands where the last frame's was first asked for, so neither a loop over arrays nor one over tensors pays for
the other. Asking for the other kind costs that frame one more copy.
"""

import weakref
from collections import deque
from functools import cached_property, partial

import numpy as np

from rendergraph.binding.buffers import Packing
from rendergraph.binding.packing import select
from rendergraph.core.checks import Array
from rendergraph.core.views import View
from rendergraph.engine.results.readback import Decoder, ReadbackBuffer, ReadbackPool, Reading, Result
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.copies import AS_IT_IS, Scaling, Strided
from rendergraph.tensors.driver import Cuda, Raw, cu, wait_for
from rendergraph.vk.buffers import Lease
from rendergraph.vk.commands import EVERYTHING, Commands, Region
from rendergraph.vk.external import SharedBuffer, SharedTimeline, cuda_of
from rendergraph.vk.memory import Allocator
from rendergraph.vk.packing import can_pack, pack
from rendergraph.vk.pipelines import Pipelines
from rendergraph.vk.queues import Signal

_BACKLOG = 32  # frames that CUDA may fall behind before render() waits for it
_MOST_LEASES = 64  # beyond this, users are collecting tensors, and get ordinary CUDA memory


class SharedReadbackBuffer(ReadbackBuffer):
    buffer: SharedBuffer

    def __init__(self, cuda: Cuda, pipelines: Pipelines, allocator: Allocator, nbytes: int) -> None:
        super().__init__(SharedBuffer(allocator, cuda, nbytes))
        self._pipelines = pipelines

    def fill(self, commands: Commands, reading: Reading) -> object:
        if isinstance(reading.source, Region) and can_pack(reading.source, self.buffer):
            return pack(commands, self._pipelines, reading.source, self.buffer)
        return super().fill(commands, reading)

    def finish(self, commands: Commands) -> None:
        self.buffer.give_to_cuda(commands)

    def close(self) -> None:
        super().close()
        vars(self).pop("_pipelines", None)


class Exports:
    """The results that one renderer brings back into CUDA. It does not touch CUDA until a tensor is asked for."""

    def __init__(self, allocator: Allocator, pipelines: Pipelines) -> None:
        self._allocator, self._pipelines, self._gpu = allocator, pipelines, allocator.gpu
        self.wanted: set[View] = set()
        self.closed = False
        self.loans: dict[weakref.ref[_Loan], Lease[ReadbackBuffer]] = {}
        self.dropped: deque[weakref.ref[_Loan]] = deque()  # the collector may add to this at any time
        self._draining: deque[tuple[Raw, list[Lease[ReadbackBuffer]]]] = deque()  # each until an event has passed

    @cached_property
    def cuda(self) -> Cuda | None:
        return cuda_of(self._gpu)

    @cached_property
    def timeline(self) -> SharedTimeline:
        """It takes the serial number of each submission that lands something."""
        assert self.cuda
        return SharedTimeline(self._gpu, self.cuda)

    @cached_property
    def pool(self) -> ReadbackPool:
        assert self.cuda
        return ReadbackPool(self._allocator, partial(SharedReadbackBuffer, self.cuda, self._pipelines))

    @property
    def can_land(self) -> bool:
        return not (self.closed or self._gpu.unusable) and self.cuda is not None

    @property
    def signal(self) -> Signal:
        """For the next submission."""
        return self.timeline.raw, self._gpu.queue.submitted + 1

    def land(self, view: View, reading: Reading) -> "CudaResult":
        result = CudaResult(self, view, reading.nbytes, reading.decoder)
        result.commands = result.lease.item.copy_from(reading)
        return result

    def move(self, view: View, landed: Result) -> "CudaResult":
        """Copy on what landed on the host, with no wait, and land it in CUDA from now on."""
        result = CudaResult(self, view, landed.nbytes, landed.decoder)
        commands = Commands(self._gpu, "a readback, on to CUDA")
        commands.barrier(EVERYTHING)
        commands.copy(landed.lease.item.buffer, result.lease.item.buffer, nbytes=landed.nbytes)
        result.lease.item.finish(commands)
        recorded = commands.end()
        landed.lease.serial = result.lease.serial = self._gpu.queue.submit([recorded.raw], (), [self.signal])
        self.wanted.add(view)
        return result

    def take(self, nbytes: int) -> Lease[ReadbackBuffer]:
        """A dropped tensor may still have work queued on any stream, so its memory first waits for them all."""
        assert self.cuda
        draining = self._draining
        with self.cuda as cuda:
            if self.dropped:
                leases = [self.loans.pop(self.dropped.popleft()) for _ in range(len(self.dropped))]
                draining.append((cuda.mark(), leases))
            if sum(len(leases) for _, leases in draining) > _BACKLOG:
                wait_for(draining[0][0])
            while draining and not cu.cuEventQuery(draining[0][0])[0]:
                self._reclaim(*draining.popleft())
        return self.pool.take(nbytes)

    def _reclaim(self, event: Raw, leases: list[Lease[ReadbackBuffer]]) -> None:
        cu.cuEventDestroy(event)
        while leases:
            lease = leases.pop()
            lease.serial = max(lease.serial or 0, self._gpu.queue.completed)  # however long it was held, it is not idle

    def close(self) -> None:
        self.closed = True
        if "pool" in vars(self):
            self.pool.close()
        vars(self).pop("_pipelines", None)  # a frame that is kept must not keep the device's pipeline cache
        self.loans.clear()
        self.dropped.clear()
        while self._draining:
            self._reclaim(*self._draining.popleft())


class _Loan:
    """What tensors hold."""

    def __init__(self, exports: Exports, lease: Lease[ReadbackBuffer]) -> None:
        self._exports, self._lease = exports, lease
        exports.loans[weakref.ref(self, exports.dropped.append)] = lease


class CudaResult(Result):
    """One reading of one frame, on its way to CUDA."""

    __slots__ = ("_loan", "_taken", "_view")
    exports: Exports

    def __init__(self, exports: Exports, view: View, nbytes: int, decoder: Decoder) -> None:
        self.exports, self._view, self.nbytes, self.decoder, self._taken = exports, view, nbytes, decoder, False
        self.lease = exports.take(nbytes)
        self._loan = _Loan(exports, self.lease)

    def _memory(self) -> CudaArray:
        buffer = self.lease.item.buffer
        assert isinstance(buffer, SharedBuffer)
        assert self.lease.serial
        if self.lease.serial <= buffer.gpu.queue.poll():  # even a wait that is over would take the GPU from Vulkan
            return buffer.seen_by_cuda(self._loan, lambda stream: None)
        buffer.gpu.ensure_usable()
        return buffer.seen_by_cuda(self._loan, partial(self.exports.timeline.wait_in_cuda, self.lease.serial))

    def array(self) -> Array:
        if not self._taken:
            self.exports.wanted.discard(self._view)
        return self.decoder.decode(np.asarray(self._memory()))

    def tensor(self, fields: tuple[str, ...]) -> CudaArray:
        self._taken = True
        decode, packing, data = self.decoder.decode, self.decoder.packing, self.decoder.data
        memory = self._memory()
        if packing and data is not None and (fields or not packing.is_verbatim(data)):
            if not all(np.can_cast(leaf.dtype, select(data, leaf.path).dtype) for leaf in packing.leaves):
                decode(np.asarray(memory))  # only the host can refuse a number that does not fit
            return _unpacked(memory, packing, data, fields)
        array: CudaArray = decode(memory)  # type: ignore[arg-type, assignment]
        return array.astype(array.dtype) if array.ready and self.exports.pool.lent > _MOST_LEASES else array


def _unpacked(memory: CudaArray, packing: Packing, data: Array, fields: tuple[str, ...]) -> CudaArray:
    """One field of what `Packing.unpack` gives."""
    like = select(data, fields)
    leaf = next((leaf for leaf in packing.leaves if leaf.path == fields), None)
    if leaf is None:
        return CudaArray.of(memory.cuda, like)
    shape = (*leaf.shape[:-1], 3) if np.prod(leaf.shape) > like.size else leaf.shape
    stored = Strided(memory.pointer + leaf.offset, np.dtype(leaf.dtype), leaf.strides)
    scaling = Scaling(255, clamp=True) if like.dtype == np.uint8 and stored.dtype.kind == "f" else AS_IT_IS
    scaling = Scaling(clamp=True) if like.dtype.kind == "b" else scaling
    return memory.gather(shape, stored, like.dtype.newbyteorder("="), scaling).reshape(like.shape)
