"""Strided, converting copies on a GPU. The kernel is PTX, which the driver compiles, so no CUDA toolkit is needed."""

import ctypes
import struct
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from rendergraph.core.rounding import ceil_div
from rendergraph.tensors.driver import Cuda, Raw, call

Dtype = np.dtype[Any]

_THREADS = 256

# Each thread moves one element. Every number that a GPU holds is exact as a double, and cvt saturates at the limits.
_KERNEL = """.version 7.0
.target sm_50
.address_size 64
.visible .entry copy(.param .align 8 .b8 given[{nbytes}]) {{
    .reg .pred beyond;
    .reg .b32 block, thread;
    .reg .b64 index, count, from, to, step, at;
    .reg .f64 number;
    .reg .b{read_bits} read;
    .reg .b{written_bits} written;
    mov.b32 block, %ctaid.x;
    mov.b32 thread, %tid.x;
    cvt.u64.u32 index, thread;
    mad.wide.u32 index, block, {threads}, index;
    ld.param.b64 count, [given];
    setp.ge.u64 beyond, index, count;
    @beyond ret;
    ld.param.b64 from, [given + 8];
    ld.param.b64 to, [given + 16];
    {axes}
    {move}
}}"""
_AXIS = """
    ld.param.b64 count, [given + {0}];
    rem.u64 at, index, count;
    div.u64 index, index, count;
    ld.param.b64 step, [given + {0} + 8];
    mad.lo.s64 from, at, step, from;
    ld.param.b64 step, [given + {0} + 16];
    mad.lo.s64 to, at, step, to;"""


class Strided(NamedTuple):
    """Where the elements of an array lie. Strides are in bytes."""

    pointer: int
    dtype: Dtype
    strides: tuple[int, ...]


class Scaling(NamedTuple):
    """What happens to each number on its way: it is clamped to [0, 1] if asked, and then multiplied."""

    factor: float = 1.0
    clamp: bool = False


AS_IT_IS = Scaling()


def tight(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(prod(shape[axis + 1 :]) * itemsize for axis in range(len(shape)))


def span(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> int:
    """The bytes from the start of the first element to the end of the last."""
    return itemsize + sum((length - 1) * step for length, step in zip(shape, strides, strict=True)) if all(shape) else 0


def copy(
    cuda: Cuda, shape: tuple[int, ...], source: Strided | float, target: Strided, scaling: Scaling = AS_IT_IS
) -> None:
    """Queue a copy on the library's stream. A number as the source fills the target."""
    count, size = prod(shape), target.dtype.itemsize
    if not count:
        return
    start, dtype, strides = source if isinstance(source, Strided) else (0, None, (0,) * len(shape))
    scaling = scaling if isinstance(source, Strided) else Scaling(source)
    axes = _joined(shape, strides, target.strides)
    if dtype is not None and (dtype, scaling, axes) == (target.dtype, AS_IT_IS, [(count, size, size)]):
        call("cuMemcpyDtoDAsync", target.pointer, start, count * size, cuda.stream)
        return
    given = (ctypes.c_int64 * (3 + 3 * len(axes)))(count, start, target.pointer, *(n for axis in axes for n in axis))
    arguments = ctypes.c_void_p(ctypes.addressof(given))
    kernel = _kernel(cuda, len(axes), dtype and dtype.name, target.dtype.name, scaling)
    grid = ceil_div(count, _THREADS), 1, 1
    call("cuLaunchKernel", kernel, *grid, _THREADS, 1, 1, 0, cuda.stream, ctypes.addressof(arguments), 0)


def _joined(shape: tuple[int, ...], one: tuple[int, ...], other: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """(length, stride, stride) from the innermost axis out, with neighbours merged where both sides allow."""
    axes: list[tuple[int, int, int]] = []
    for length, step, other_step in reversed([axis for axis in zip(shape, one, other, strict=True) if axis[0] > 1]):
        if axes and (step, other_step) == (axes[-1][0] * axes[-1][1], axes[-1][0] * axes[-1][2]):
            axes[-1] = axes[-1][0] * length, *axes[-1][1:]
        else:
            axes.append((length, step, other_step))
    return axes


@cache
def _kernel(cuda: Cuda, rank: int, source: str | None, target: str, scaling: Scaling) -> Raw:
    module = call("cuModuleLoadData", ptx(rank, source, target, scaling).encode() + b"\0")
    return call("cuModuleGetFunction", module, b"copy")


def ptx(rank: int, source: str | None, target: str, scaling: Scaling) -> str:
    (read, read_bits), (written, written_bits) = _type(source or target), _type(target)
    factor = "0d" + struct.pack(">d", scaling.factor).hex()
    load, store = f"ld.global.b{read_bits} read, [from];", f"st.global.b{written_bits} [to], "
    if (source, scaling) == (target, AS_IT_IS):
        move = [load, store + "read;"]
    else:
        narrow = "" if written == "f64" else ".rn" if written[0] == "f" else ".rni"
        move = [load, f"cvt{'' if read[0] == 'f' else '.rn'}.f64.{read} number, read;"]
        move += ["cvt.sat.f64.f64 number, number;"] * scaling.clamp + [f"mul.f64 number, number, {factor};"]
        move = move if source else [f"mov.f64 number, {factor};"]
        move += [f"cvt{narrow}.{written}.f64 written, number;", store + "written;"]
    return _KERNEL.format(
        nbytes=24 * (rank + 1),
        read_bits=max(read_bits, 16),
        written_bits=max(written_bits, 16),
        threads=_THREADS,
        axes="".join(_AXIS.format(24 * (axis + 1)) for axis in range(rank)),
        move="\n    ".join(move),
    )


def _type(name: str) -> tuple[str, int]:
    dtype = np.dtype(name)
    return {"b": "u", "i": "s"}.get(dtype.kind, dtype.kind) + str(8 * dtype.itemsize), 8 * dtype.itemsize
