"""How an array lies in a graph buffer: as the shaders that use the buffer lay it out."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rendergraph.binding.names import leaves_of
from rendergraph.binding.packing import fit, is_array, leaf_name, leaf_view, narrowed, select
from rendergraph.core.checks import Array, describe
from rendergraph.core.declarations import BufferDeclaration
from rendergraph.core.errors import BindingError, quoted
from rendergraph.core.rounding import round_up
from rendergraph.graph.arrays import convert
from rendergraph.spirv import Leaf, ShaderResource
from rendergraph.tensors.arrays import CudaArray


@dataclass(frozen=True)
class Packing:
    """The place of each field of an array, as leaves whose paths are the fields and whose lengths are known."""

    leaves: tuple[Leaf, ...]
    nbytes: int

    @property
    def places(self) -> Hashable:
        """Equal for packings that put an array's numbers at the same bytes, however they group them."""
        return self.nbytes, *((leaf.path, leaf.dtype, leaf.offset, _runs(leaf)) for leaf in self.leaves)

    def pack(self, array: Array) -> Array:
        if isinstance(array, CudaArray):
            (only,) = self.leaves
            return CudaArray.spread(_refit(array, only), only.offset, only.strides, self.nbytes)
        memory = np.zeros(self.nbytes, np.uint8)
        self.pack_into(memory, array)
        return memory

    def pack_into(self, memory: Array, array: Array) -> None:
        """Padding stays as it is."""
        for leaf in self.leaves:
            leaf_view(memory, leaf, 0)[0] = _refit(select(array, leaf.path), leaf)

    def unpack(self, memory: Array, like: Array) -> Array:
        """The inverse of `pack`. Fields that the buffer does not hold keep their values in `like`.

        Raises ValueError for a number that its field cannot hold.
        """
        array = like.copy()
        for leaf in self.leaves:
            field, stored = select(array, leaf.path), leaf_view(memory, leaf, 0)[0]
            stored = stored[..., :3] if stored.size > field.size else stored
            field[...] = _converted_back(stored, field.dtype).reshape(field.shape)
        return array

    def is_verbatim(self, like: Array) -> bool:
        """Whether packing changes no byte."""
        return self == _packing_as(like.shape, like.dtype) and like.dtype.isnative


def _runs(leaf: Leaf) -> tuple[tuple[int, int], ...]:
    """Its axes as (length, stride), with those joined that have no gap between them."""
    runs: list[tuple[int, int]] = []
    for length, stride in zip(leaf.shape, leaf.strides, strict=True):
        if length != 1:
            outer = runs.pop()[0] if runs and runs[-1][1] == length * stride else 1
            runs.append((outer * length, stride))
    return tuple(runs)


def _converted_back(stored: Array, dtype: np.dtype[Any]) -> Array:
    """Floats may be rounded to fewer bits, or to the 255ths that uint8 stands for. Nothing else may change."""
    if stored.dtype == dtype:
        return stored
    with np.errstate(all="ignore"):
        wanted = np.rint(stored * 255) if dtype == np.uint8 and stored.dtype.kind == "f" else stored
        converted = wanted.astype(dtype)
        if dtype.kind == stored.dtype.kind == "f":
            lost = np.isinf(converted) & np.isfinite(stored)
        else:  # each comparison alone misses a change of sign or of the last bits
            lost = (converted != wanted) | (converted.astype(wanted.dtype) != wanted)
    if lost.any():
        raise ValueError(f"a shader left {stored[lost][0]} in it as {stored.dtype}, which {dtype} cannot hold")
    return converted


def _refit(value: Array, leaf: Leaf) -> Array:
    """A flat array or a grid becomes a list of elements again, as it did when it gave the leaf its length."""
    reshaped = is_array(leaf) and value.shape != leaf.shape
    return fit(value, replace(leaf, shape=(0, *leaf.shape[1:])) if reshaped else leaf)


@dataclass(frozen=True)
class BufferLayout:
    nbytes: int
    packing: Packing | None  # of the declared data
    users: tuple[ShaderResource, ...]
    where: str

    def field(self, *names: str | None) -> Leaf | None:
        """The array, among those that the buffer holds, with one of these names; else its only one."""
        leaves = self.packing.leaves if self.packing else ()
        if self.users and not (len(leaves) == 1 and leaves[0].rank) and not any(leaf.path for leaf in leaves):
            leaves = tuple(self._sized(leaf) for leaf in leaves_of(self.users[0]))
        named = [leaf for name in names for leaf in leaves if leaf.path[-1:] == (name,)]
        return named[0] if named else leaves[0] if len(leaves) == 1 and not names[0] else None

    def _sized(self, leaf: Leaf) -> Leaf:
        return replace(leaf, shape=(self.length(self.users[0]), *leaf.shape[1:])) if leaf.unsized else leaf

    @property
    def capacity(self) -> int:
        """How many elements it has room for."""
        lengths = [self.length(user) for user in self.users if user.block and user.block.stride and _has_layout(user)]
        rows = self.packing.leaves[0].shape[:1] if self.packing else ()
        return min(lengths or rows or [self.nbytes // 4])

    def length(self, user: ShaderResource) -> int:
        """How many elements of the user's runtime array fit."""
        return (self.nbytes - user.block.size) // user.block.stride if user.block and user.block.stride else 1


def _has_layout(user: ShaderResource) -> bool:
    """A samplerBuffer takes the buffer as it lies."""
    return not any(leaf.any_width for leaf in leaves_of(user))


def buffer_layout(buffer: BufferDeclaration, users: Sequence[ShaderResource]) -> BufferLayout:
    where = f'buffer "{buffer.name}" ({buffer.site})'
    packing = None if buffer.data is None else packing_for(buffer.data, users, where)
    nbytes = max(buffer.nbytes, packing.nbytes if packing else 0)
    for user in filter(_has_layout, users):
        if user.block and nbytes < user.block.size + user.block.stride:
            least = user.block.size + user.block.stride
            raise BindingError(f'{where}: it has {nbytes} bytes, and the block "{user.name}" needs at least {least}.')
    return BufferLayout(nbytes, packing, tuple(users), where)


def packing_for(array: Array, users: Sequence[ShaderResource], where: str) -> Packing:
    """The packing that the users agree on. One that cannot take the array at all is free to reinterpret the bytes."""
    packings, problems = set(), []
    for user in [*filter(_has_layout, users)] or (None,):
        try:
            packings.add(_block_packing(array, user) if user else natural_packing(array))
        except ValueError as error:
            problems.append(f'"{user.name}" {error}' if user else str(error))
    if not packings:
        raise BindingError(f"{where}: {problems[0]}.")
    if len({packing.pack(array).tobytes() for packing in packings} if len(packings) > 1 else packings) > 1:
        names = quoted(dict.fromkeys(user.name for user in users))
        raise BindingError(f"{where}: the blocks {names} lay it out differently. Declare it alike in each shader.")
    return min(packings, key=lambda packing: (-packing.leaves[0].rank, repr(packing)))


def _block_packing(array: Array, user: ShaderResource) -> Packing:
    assert user.block
    leaves, length = [], 0
    if user.block.leaves[0].untyped:
        packing = natural_packing(array)
        return replace(packing, nbytes=round_up(packing.nbytes, 4))
    if not array.dtype.names and len(user.block.leaves) > 1:
        return _raw_packing(array, user)
    for leaf in user.block.leaves:
        path = tuple(filter(None, leaf.path))
        fields = next((path[skip:] for skip in (0, 1) if path[skip:] in dict(_fields(array.dtype))), None)
        if not array.dtype.names:
            fields = ()
        elif fields is None:
            if leaf.path in user.used and user.reads:
                raise ValueError(f'has the member "{leaf_name(leaf, user.name)}", which {array.dtype} lacks')
            continue
        shape = fit(select(array, fields), leaf).shape
        length = max(length, shape[0]) if leaf.unsized else length
        leaves.append(replace(leaf, path=fields, shape=shape, arrays=()))
    if not leaves:
        raise ValueError(f"has none of the fields of {array.dtype}")
    return Packing(tuple(leaves), user.block.size + length * user.block.stride)


def _raw_packing(array: Array, user: ShaderResource) -> Packing:
    """A plain array for a struct is taken as it lies, if its rows and its type leave no doubt."""
    assert user.block
    is_wide = array.dtype.itemsize == 8 and all(m.dtype[-4:] == array.dtype.name[-4:] for m in user.block.leaves)
    packing = _packing_as(array.shape, array.dtype.newbyteorder("=")) if is_wide else natural_packing(array)
    (leaf,) = packing.leaves
    rows_fit = array.ndim < 2 or not user.block.stride or user.block.stride in leaf.strides
    if not rows_fit or (array.dtype != np.uint8 and leaf.dtype[-4:] not in {m.dtype[-4:] for m in user.block.leaves}):
        raise ValueError(f"holds structs, which {describe(array)} does not match. Give a structured array")
    return packing


def natural_packing(array: Array) -> Packing:
    """The array's own layout, in types of at most 32 bits."""
    packing = _packing_as(array.shape, narrowed(array.dtype))
    for leaf in packing.leaves:
        convert(select(array, leaf.path), leaf.dtype)
    return packing


def _packing_as(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Packing:
    stored, leaves = np.empty(shape, dtype), []
    for path, offset in _fields(dtype):
        field = select(stored, path)
        leaves.append(Leaf(path, field.dtype.name, offset, field.shape, field.strides, int(field.ndim == 2), ()))
    return Packing(tuple(leaves), stored.nbytes)


def _fields(dtype: np.dtype[Any], path: tuple[str, ...] = (), at: int = 0) -> Iterator[tuple[tuple[str, ...], int]]:
    if not dtype.fields:
        yield path, at
    for name, (member, offset, *_) in (dtype.fields or {}).items():
        yield from _fields(member.base, (*path, name), at + offset)
