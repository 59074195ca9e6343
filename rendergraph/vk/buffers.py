"""Buffers, and pools that lend them out."""

import weakref
from bisect import bisect, insort
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.rounding import round_up
from rendergraph.vk.api import Raw, check, struct, vk
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.memory import Allocation, Allocator, Purpose

_T = TypeVar("_T")
_ADDRESSED = 0x20000
_EVERY_USAGE = 0x1FF  # transfers, texels, uniform, storage, indices, vertices and indirect: none costs anything
_IDLE_SUBMISSIONS = 64  # after which a pooled buffer is let go
_SERIAL = itemgetter(0)


class Buffer:
    """It has no memory until `allocate` or `bind`. Every queue may use it, unless a `chain` makes it external."""

    def __init__(self, gpu: Gpu, nbytes: int, name: str, *, chain: Raw = None, usage: int = _EVERY_USAGE) -> None:
        self.gpu, self.nbytes, self.name = gpu, nbytes, name
        if chain is None and "bufferDeviceAddress" in gpu.adapter.features:  # then its memory is an Allocator's
            usage |= _ADDRESSED
        self._handle = gpu.create(
            "Buffer",
            name,
            pNext=chain or vk.NULL,
            size=round_up(max(nbytes, 1), 4),
            usage=usage,
            sharingMode=len(gpu.families) > 1 and not chain,  # unlike an image, it has no compression to lose
            queueFamilyIndexCount=len(gpu.families),
            pQueueFamilyIndices=gpu.families,
        )
        self.raw = self._handle.raw

    def requirements(self) -> Raw:
        needs = struct("MemoryRequirements")
        vk.vkGetBufferMemoryRequirements(self.gpu.raw, self.raw, needs)
        return needs

    def allocate(self, allocator: Allocator, purpose: Purpose, *, alignment: int = 1) -> "Buffer":
        needs = self.requirements()
        needs.alignment = max(needs.alignment, alignment)
        self.bind(allocator.allocate_for(needs, purpose, self.name, linear=True), 0)
        return self

    def bind(self, memory: Allocation, offset: int) -> None:
        self._memory = memory
        result = vk.vkBindBufferMemory(self.gpu.raw, self.raw, memory.handle.raw, memory.offset + offset)
        check(result, f"give memory to {self.name}")

    @property
    def address(self) -> int:
        """Where the device finds it."""
        return int(vk.vkGetBufferDeviceAddress(self.gpu.raw, struct("BufferDeviceAddressInfo", buffer=self.raw)))

    @property
    def is_writable(self) -> bool:
        """Whether the GPU sees what the host writes to `mapped`."""
        return bool(self._memory.address and self._memory.coherent)

    def mapped(self) -> Array:
        """The bytes of a host-visible buffer. The array, and any view of it, keeps the buffer alive."""
        return view_of(self._memory.address, self.nbytes, self)

    def invalidate(self) -> None:
        """Make what the GPU wrote visible, where the memory is cached but not coherent."""
        if not self._memory.coherent:
            check(vk.vkInvalidateMappedMemoryRanges(self.gpu.raw, 1, self._range()), f"read {self.name}")

    def _range(self) -> Raw:
        at = self._memory
        return struct("MappedMemoryRange", memory=at.handle.raw, offset=at.offset, size=at.nbytes)

    def release(self) -> None:
        """Free it and its memory now, whoever still refers to it. Not for one that was mapped."""
        self._handle.release()
        self._memory.handle.release()


def view_of(address: int, nbytes: int, owners: object) -> Array:
    """Bytes at an address. The array, and any view of it, keeps `owners` alive."""
    return np.asarray(_Mapping(address, nbytes, owners))


class _Mapping:
    def __init__(self, address: int, nbytes: int, owners: object) -> None:
        self._owners = owners
        self.__array_interface__: dict[str, Any] = {
            "data": (address, False),
            "shape": (nbytes,),
            "typestr": "|u1",
            "version": 3,
        }


class Pool(Generic[_T]):
    """Lends items of at least some size, and takes each back when its lease is dropped and the GPU is done with it."""

    def __init__(self, gpu: Gpu, make: Callable[[int], _T]) -> None:
        self._gpu, self._make = gpu, make
        self._idle: dict[int, list[tuple[int, _T]]] = {}  # by size: (last submission that may use it, item), sorted
        self._lent: dict[weakref.ref[Lease[_T]], _Terms[_T]] = {}
        self._returned: deque[weakref.ref[Lease[_T]]] = deque()  # the collector may add to this at any time
        self._swept_at = 0

    @property
    def lent(self) -> int:
        return len(self._lent)

    def take(self, nbytes: int) -> "Lease[_T]":
        step = 1 << max(nbytes.bit_length() - 4, 8)  # sizes that differ a little share an item
        size, queue = -(-nbytes // step) * step, self._gpu.queue
        while self._returned:
            back = self._lent.pop(self._returned.popleft())
            insort(self._idle.setdefault(back.size, []), (back.serial or queue.submitted, back.item), key=_SERIAL)
        if self._swept_at != queue.submitted:
            self._sweep(queue.submitted)
        idle = self._idle.get(size, [])
        # The newest that is free: taking the oldest would keep all that a burst has left behind in use for ever.
        free = idle and (bisect(idle, queue.completed, key=_SERIAL) or bisect(idle, queue.poll(), key=_SERIAL))
        item = idle.pop(free - 1)[1] if free else self._make(size)
        lease = Lease(terms := _Terms(size, item))
        self._lent[weakref.ref(lease, self._returned.append)] = terms
        return lease

    def _sweep(self, now: int) -> None:
        self._swept_at = now
        for size, idle in list(self._idle.items()):
            if not idle:
                del self._idle[size]
            elif idle[0][0] <= now - _IDLE_SUBMISSIONS:
                del idle[: bisect(idle, now - _IDLE_SUBMISSIONS, key=_SERIAL)]

    def close(self) -> None:
        self._idle, self._lent, self._returned = {}, {}, deque()
        vars(self).pop("_make", None)  # a result holds the pool, and must not hold what that makes items with


@dataclass(slots=True)
class _Terms(Generic[_T]):
    size: int
    item: _T
    serial: int | None = None


class Lease(Generic[_T]):
    """The pool holds the item too. Else a lease in a cycle of garbage would give back one that is being destroyed."""

    __slots__ = ("__weakref__", "_terms", "item")

    def __init__(self, terms: _Terms[_T]) -> None:
        self._terms, self.item = terms, terms.item

    @property
    def serial(self) -> int | None:
        """The last submission that uses it, where that is known."""
        return self._terms.serial

    @serial.setter
    def serial(self, serial: int) -> None:
        self._terms.serial = serial
