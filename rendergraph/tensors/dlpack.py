"""DLPack, the protocol by which array libraries lend each other memory."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.copies import Dtype, Strided, copy, tight
from rendergraph.tensors.driver import cuda_at

_CPU, _CUDA, _CUDA_MANAGED = 1, 2, 13
_DEFAULT_STREAM = 1
_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
_HEADERS = {b"dltensor": 0, b"dltensor_versioned": 32}  # the bytes in front of the DLTensor, by a capsule's name

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def _opened(capsule: object) -> _DLTensor:
    name = _name_of(capsule)
    return _DLTensor.from_address(_pointer_in(capsule, name) + _HEADERS[name])


def is_on_cuda(value: Any) -> bool:
    is_tensor = not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__")
    return is_tensor and value.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


def layout_of(capsule: object) -> tuple[tuple[int, ...], Strided]:
    tensor = _opened(capsule)
    if tensor.code not in _KINDS or tensor.lanes != 1 or tensor.bits not in (8, 16, 32, 64):
        raise TypeError("its type is none of numpy's real ones, so convert it, for instance to float32")
    dtype, shape = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}"), tuple(tensor.shape[: tensor.ndim])
    steps = tensor.strides[: tensor.ndim] if tensor.strides else tight(shape, 1)
    return shape, Strided((tensor.data or 0) + tensor.byte_offset, dtype, tuple(n * dtype.itemsize for n in steps))


def capture_cuda(tensor: Any) -> CudaArray:
    """A private copy, made after the work that is queued for the tensor and before any that comes later."""
    cuda = cuda_at(tensor.__dlpack_device__()[1])
    capsule = tensor.__dlpack__(stream=cuda.stream)  # left unconsumed, it gives the tensor back when it is dropped
    shape, source = layout_of(capsule)
    array = CudaArray.empty(cuda, shape, source.dtype)
    with cuda:
        copy(cuda, shape, source, array.strided)
        cuda.order(cuda.stream, None)  # DLPack does not tell which stream will overwrite or free the tensor
    return array


class Tensor:
    """An image or buffer of a frame, for `torch.from_dlpack`, `cupy.from_dlpack`, `jax.numpy.from_dlpack` and the like.

    They share its memory, which stays valid for as long as this or any of theirs is held.
    """

    __slots__ = ("_array",)

    def __init__(self, array: NDArray[Any] | CudaArray) -> None:
        self._array = array

    @property
    def device(self) -> str:
        """Where it is: "cpu", or "cuda:0" and so on."""
        return f"cuda:{self._array.cuda.ordinal}" if isinstance(self._array, CudaArray) else "cpu"

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `frame[name]`."""
        return self._array.shape

    @property
    def dtype(self) -> Dtype:
        """That of `frame[name]`, as numpy's dtype."""
        return self._array.dtype

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CUDA, self._array.cuda.ordinal) if isinstance(self._array, CudaArray) else (_CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        array, here = self._array, self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != here:
            if dl_device[0] != _CPU or copy is False:
                raise BufferError(f"The tensor is on {self.device}. Take it there, and then move it.")
            array, copy = np.asarray(array), None
        if not isinstance(array, CudaArray):
            return array.__dlpack__(max_version=max_version, copy=copy)
        array = array.astype(array.dtype) if copy else array
        with array.cuda:
            array.show_to(stream if stream and stream > 0 else _DEFAULT_STREAM)
        # numpy never follows the pointer. Its capsule has a deleter in C, which is safe on any thread and at exit.
        capsule = np.asarray(_Borrowed(array)).__dlpack__(max_version=max_version)
        _opened(capsule).device[:] = here
        return capsule

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype} {self.shape} on {self.device}>"


class _Borrowed:
    def __init__(self, array: CudaArray) -> None:
        self._array = array
        self.__array_interface__ = {
            "data": (array.pointer, False),
            "shape": array.shape,
            "typestr": array.dtype.str,
            "version": 3,
        }
