"""The one layer between the library and CUDA: a GPU's primary context, which every framework shares, and one stream."""

import time
import weakref
from functools import cache
from typing import Any

from rendergraph.core.errors import DeviceError, Error, missing_extra

Raw = Any  # a handle or struct of cuda-bindings

_OLDEST_DRIVER = 12050  # it can order work against a whole context
_EAGER_SECONDS = 0.02  # for which a wait asks without a pause, as CUDA's own does
_BYTES_KEPT = 256 << 20  # freed memory that the pool holds on to, so that a steady loop allocates none


class CudaApi:
    """`cu.cuInit` is the driver's function, and `cu.CUresult` a type. Each is looked up once."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            from cuda.bindings import driver
        except ImportError:
            raise missing_extra("A CUDA tensor", "cuda") from None
        setattr(self, name, getattr(driver, name))
        return getattr(driver, name)


cu = CudaApi()


def call(function: str, *arguments: object) -> Raw:
    result, *values = getattr(cu, function)(*arguments)
    if result:
        fix = " Hold fewer tensors." if result == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY else ""
        raise DeviceError(f"CUDA failed in {function} ({result.name}).{fix}")
    return values[0] if values else None


def wait_for(event: Raw) -> None:
    """CUDA's own waits take no time limit, and Ctrl-C cannot end them."""
    start = time.monotonic()
    while cu.cuEventQuery(event)[0] == cu.CUresult.CUDA_ERROR_NOT_READY:
        if time.monotonic() - start > _EAGER_SECONDS:
            time.sleep(0.0005)
    call("cuEventQuery", event)


class Cuda:
    """One GPU. Its methods need `with cuda:` around them. Everything that the library does runs on `stream`."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self._context = call("cuDevicePrimaryCtxRetain", call("cuDeviceGet", ordinal))
        properties = cu.CUmemPoolProps()
        properties.allocType = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type, properties.location.id = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, ordinal
        with self:
            self.stream = int(call("cuStreamCreate", cu.CUstream_flags.CU_STREAM_NON_BLOCKING))
            self._pool = call("cuMemPoolCreate", properties)
            threshold = cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
            call("cuMemPoolSetAttribute", self._pool, threshold, cu.cuuint64_t(_BYTES_KEPT))

    def __enter__(self) -> "Cuda":
        call("cuCtxPushCurrent", self._context)
        return self

    def __exit__(self, *exception: object) -> None:
        cu.cuCtxPopCurrent()

    def mark(self, stream: int | None = None) -> Raw:
        """An event after the work that is queued on a stream, or on all of them. The caller destroys it."""
        event = call("cuEventCreate", cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)
        if stream is None:
            call("cuCtxRecordEvent", self._context, event)
        else:
            call("cuEventRecord", event, stream)
        return event

    def wait(self, stream: int | None = None) -> None:
        """Wait for the work that is queued on a stream, or on all of them."""
        event = self.mark(stream)
        try:
            wait_for(event)
        finally:
            cu.cuEventDestroy(event)

    def order(self, first: int | None, then: int | None) -> None:
        """Make later work on the stream `then` wait for what is queued on `first`. None stands for all streams."""
        event = self.mark(first)
        if then is None:
            call("cuCtxWaitEvent", self._context, event)
        else:
            call("cuStreamWaitEvent", then, event, 0)
        call("cuEventDestroy", event)


class CudaAllocation:
    """Memory that is freed in stream order. Call `lend` once other streams may use it."""

    def __init__(self, cuda: Cuda, nbytes: int) -> None:
        self.pointer = int(call("cuMemAllocFromPoolAsync", max(nbytes, 1), cuda._pool, cuda.stream))
        self._lent: list[bool] = []
        weakref.finalize(self, _free, cuda, self.pointer, self._lent).atexit = False

    def lend(self) -> None:
        self._lent[:] = [True]


def _free(cuda: Cuda, pointer: int, lent: list[bool]) -> None:
    try:
        with cuda:
            if lent:
                cuda.order(None, cuda.stream)
            call("cuMemFreeAsync", pointer, cuda.stream)
    except DeviceError:  # the context is gone, as in a forked child, and its memory with it
        pass


@cache
def _start() -> None:
    call("cuInit", 0)
    if call("cuDriverGetVersion") < _OLDEST_DRIVER:
        raise DeviceError("CUDA tensors need NVIDIA's driver 555 (CUDA 12.5) or later. Update it.")


@cache
def cuda_at(ordinal: int) -> Cuda:
    _start()
    return Cuda(ordinal)


@cache
def cuda_with(uuid: bytes) -> Cuda | None:
    """None if CUDA is absent or does not see that GPU."""
    try:
        _start()
    except (Error, RuntimeError):  # cuda-bindings raises the latter when there is no driver to load
        return None
    ordinals = range(call("cuDeviceGetCount"))
    return next((cuda_at(n) for n in ordinals if call("cuDeviceGetUuid", call("cuDeviceGet", n)).bytes == uuid), None)
