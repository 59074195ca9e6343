"""An array in CUDA memory, with as much of numpy's interface as the code that checks and packs values uses.

So one piece of code serves both. Each step is queued on the GPU, and only `np.asarray` and `tobytes` wait.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rendergraph.core.records import record
from rendergraph.tensors.copies import AS_IT_IS, Dtype, Scaling, Strided, copy, span, tight
from rendergraph.tensors.driver import Cuda, CudaAllocation, call

_STAGED_BYTES = 64 << 10  # a larger copy from the host may wait for its stream, beyond the reach of Ctrl-C


@record(eq=False)
class CudaArray:
    """Contiguous, and never changed once it is filled. `owner` keeps its memory alive.

    `ready(stream)` makes a stream wait for its content. Without it, the library's own stream wrote that.
    """

    cuda: Cuda
    pointer: int
    shape: tuple[int, ...]
    dtype: Dtype
    owner: object
    ready: Callable[[int], None] | None = None

    @staticmethod
    def empty(cuda: Cuda, shape: tuple[int, ...], dtype: DTypeLike) -> "CudaArray":
        with cuda:
            memory = CudaAllocation(cuda, prod(shape) * np.dtype(dtype).itemsize)
        return CudaArray(cuda, memory.pointer, shape, np.dtype(dtype), memory)

    @staticmethod
    def of(cuda: Cuda, host: NDArray[Any]) -> "CudaArray":
        host = np.asarray(host, host.dtype.newbyteorder("="), order="C")
        array = CudaArray.empty(cuda, host.shape, host.dtype)
        with cuda:
            if host.nbytes > _STAGED_BYTES:
                cuda.wait(cuda.stream)
            call("cuMemcpyHtoDAsync", array.pointer, host.ctypes.data, host.nbytes, cuda.stream)
        return array

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def strided(self) -> Strided:
        return Strided(self.pointer, self.dtype, tight(self.shape, self.dtype.itemsize))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> "CudaArray":
        start, stop, _ = rows.indices(len(self))
        pointer = self.pointer + start * self.strided.strides[0]
        return replace(self, pointer=pointer, shape=(stop - start, *self.shape[1:]))

    def reshape(self, *shape: Any) -> "CudaArray":
        return replace(self, shape=np.broadcast_to(False, self.shape).reshape(*shape).shape)

    def view(self, dtype: DTypeLike) -> "CudaArray":
        """Flat, unlike numpy's."""
        return replace(self, shape=(self.nbytes // np.dtype(dtype).itemsize,), dtype=np.dtype(dtype))

    def tobytes(self) -> bytes:
        return np.asarray(self).tobytes()

    def copy(self) -> "CudaArray":
        return self

    def astype(self, dtype: DTypeLike, scaling: Scaling = AS_IT_IS) -> "CudaArray":
        """Always in new memory. Integers are rounded, and stop at their limits."""
        return self.gather(self.shape, self.strided, dtype, scaling)

    def gather(self, shape: tuple[int, ...], part: Strided, dtype: DTypeLike, scaling: Scaling) -> "CudaArray":
        """Some of its memory as a new array."""
        result = CudaArray.empty(self.cuda, shape, dtype)
        self._copy(shape, part, result.strided, scaling)
        return result

    def scatter(self, target: Strided) -> None:
        self._copy(self.shape, self.strided, target)

    def spread(self, offset: int, strides: tuple[int, ...], nbytes: int = 0) -> "CudaArray":
        """At least `nbytes` of zeros, among which its elements lie at these places."""
        if (offset, strides) == (0, self.strided.strides) and nbytes <= self.nbytes:
            return self.view(np.uint8)
        nbytes = max(nbytes, offset + span(self.shape, strides, self.dtype.itemsize))
        memory = CudaArray.empty(self.cuda, (nbytes,), np.uint8)
        with self.cuda as cuda:
            call("cuMemsetD8Async", memory.pointer, 0, nbytes, cuda.stream)
        self.scatter(Strided(memory.pointer + offset, self.dtype, strides))
        return memory

    def take(self, channels: Sequence[int], axis: int) -> "CudaArray":
        assert axis == -1
        result = CudaArray.empty(self.cuda, (*self.shape[:-1], len(channels)), self.dtype)
        for index, channel in enumerate(channels):
            self._copy(self.shape[:-1], self._channel(channel), result._channel(index))
        return result

    def flipped(self, axis: int) -> "CudaArray":
        strides = list(self.strided.strides)
        last, strides[axis] = self.pointer + (self.shape[axis] - 1) * strides[axis], -strides[axis]
        return self.gather(self.shape, Strided(last, self.dtype, tuple(strides)), self.dtype, AS_IT_IS)

    def with_alpha(self, one: float) -> "CudaArray":
        result = CudaArray.empty(self.cuda, (*self.shape[:-1], self.shape[-1] + 1), self.dtype)
        self.scatter(result.strided)
        self._copy(self.shape[:-1], one, result._channel(self.shape[-1]))
        return result

    def _channel(self, index: int) -> Strided:
        return Strided(self.pointer + index * self.dtype.itemsize, self.dtype, self.strided.strides[:-1])

    def _copy(
        self, shape: tuple[int, ...], source: Strided | float, target: Strided, scaling: Scaling = AS_IT_IS
    ) -> None:
        with self.cuda as cuda:
            self.show_to(cuda.stream)
            copy(cuda, shape, source, target, scaling)

    def show_to(self, stream: int) -> None:
        """Make later work on a stream wait for the content."""
        if self.ready:
            self.ready(stream)
        elif stream != self.cuda.stream:
            assert isinstance(self.owner, CudaAllocation)
            self.owner.lend()
            self.cuda.order(self.cuda.stream, stream)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        host = np.empty(self.shape, self.dtype)
        with self.cuda as cuda:
            self.show_to(cuda.stream)
            cuda.wait(cuda.stream)  # or the copy would, beyond the reach of Ctrl-C
            call("cuMemcpyDtoHAsync", host.ctypes.data, self.pointer, self.nbytes, cuda.stream)
            call("cuStreamSynchronize", cuda.stream)
        return np.asarray(host, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (np.asarray(self),)
