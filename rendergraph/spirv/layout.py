"""The memory layout of blocks, as strided numpy arrays."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rendergraph.core.rounding import round_up
from rendergraph.spirv.interface import Block, Leaf, Scalar
from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.spec import Decoration, Op, StorageClass

MAX_LEAVES = 16_384


def is_wrapper(module: Module, type_: Instruction) -> bool:
    """Slang puts arrays, and structs that are used as blocks, inside structs of one member that no source names."""
    if type_.op != Op.TYPE_STRUCT or len(type_.args) != 2 or not module.like_hlsl:
        return False
    if module.name(type_.result).startswith("_MatrixStorage"):
        raise UnsupportedError("a block holds a matrix that Slang stores as an array. Use a float matrix, or vectors.")
    holds_struct = module.element(type_).op == Op.TYPE_STRUCT
    return module.name(type_.result).startswith("_Array_") or (
        holds_struct and not member_name(module, type_.result, 0)
    )


def is_storage(module: Module, variable: int) -> bool:
    """Whether a block, or an array of them, is a storage buffer. Before SPIR-V 1.3, only a decoration says so."""
    struct = module.pointee(variable)
    struct = module.element(struct) if struct.op in Op.ARRAYS else struct
    is_decorated = module.decoration(struct.result, Decoration.BUFFER_BLOCK) is not None
    return is_decorated or module.globals[variable].args[2] == StorageClass.STORAGE_BUFFER


def member_name(module: Module, struct: int, member: int) -> str:
    name = module.names.get((struct, member), f"member{member}")
    return "" if name in ("@data", "__member0") else name


def named_path(module: Module, type_: Instruction, indices: tuple[int, ...]) -> tuple[str, ...]:
    """The names of the members that a chain of indices passes through, as in `Leaf.path`."""
    names = []
    for depth, index in enumerate(indices):
        if type_.op == Op.TYPE_STRUCT and not (depth and is_wrapper(module, type_)):
            names.append(member_name(module, type_.result, index))
            type_ = module.globals[type_.args[1 + index]]
        elif type_.op in (Op.TYPE_STRUCT, *Op.ARRAYS):
            type_ = module.element(type_)
    return tuple(names)


def block_of(module: Module, struct: Instruction, *, uniform: bool) -> Block:
    leaves = tuple(islice(_members(module, struct, Leaf((), "", 0, (), (), 0, ())), MAX_LEAVES + 1))
    if len(leaves) > MAX_LEAVES:
        raise UnsupportedError(f"a block has more than {MAX_LEAVES} members. Use arrays.")
    last = len(struct.args) - 2
    tail = module.globals.get(struct.args[-1])
    if tail and tail.op == Op.TYPE_RUNTIME_ARRAY:
        offset = required(module, struct.result, Decoration.OFFSET, last)
        return Block(leaves, offset, required(module, tail.result, Decoration.ARRAY_STRIDE))
    size = max((_end(leaf) for leaf in leaves), default=0)
    return Block(leaves, round_up(size, 16) if uniform else size)  # uniforms are fetched 16 bytes at a time


def _end(leaf: Leaf) -> int:
    last = sum((length - 1) * stride for length, stride in zip(leaf.shape, leaf.strides, strict=True))
    return leaf.offset + last + int(leaf.dtype.lstrip("floatuin")) // 8


def required(module: Module, target: int, kind: int, member: int = -1) -> int:
    value = module.number(target, kind, member)
    if value is None:
        raise ValueError("a block lacks an offset or a stride")
    return value


def _members(module: Module, struct: Instruction, outer: Leaf) -> Iterator[Leaf]:
    if len(struct.args) == 1:
        raise UnsupportedError(f'the struct "{module.name(struct.result)}" in a block is empty. Remove it.')
    for member, type_id in enumerate(struct.args[1:]):
        leaf = replace(
            outer,
            path=(*outer.path, member_name(module, struct.result, member)),
            offset=outer.offset + required(module, struct.result, Decoration.OFFSET, member),
        )
        type_, owner = module.globals[type_id], (struct.result, member)
        while type_.op in Op.ARRAYS or is_wrapper(module, type_):
            if type_.op == Op.TYPE_STRUCT:
                owner = type_.result, 0
            else:
                length = module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else 0
                stride = required(module, type_.result, Decoration.ARRAY_STRIDE)
                leaf = replace(leaf, shape=(*leaf.shape, length), strides=(*leaf.strides, stride))
            type_ = module.element(type_)
        leaf = replace(leaf, arrays=(*outer.arrays, len(leaf.shape) - len(outer.shape)))
        if type_.op == Op.TYPE_STRUCT:
            yield from _members(module, type_, leaf)
        else:
            yield _numbers(module, type_, leaf, *owner)


def _numbers(module: Module, type_: Instruction, leaf: Leaf, struct: int, member: int) -> Leaf:
    if type_.op == Op.TYPE_POINTER:
        return replace(leaf, dtype="uint64")
    shape: list[int] = []
    while type_.op in (Op.TYPE_MATRIX, Op.TYPE_VECTOR):
        shape.append(type_.args[2])
        type_ = module.element(type_)
    if type_.op not in (Op.TYPE_FLOAT, Op.TYPE_INT):
        raise UnsupportedError(f'the block member "{".".join(leaf.path)}" is not a number. Declare it on its own.')
    width = type_.args[1]
    strides = [width // 8] * len(shape)
    if len(shape) == 2:  # SPIR-V's (columns, rows), which are HLSL's (rows, columns)
        by_rows = module.decoration(struct, Decoration.ROW_MAJOR, member) is not None
        strides[by_rows] = required(module, struct, Decoration.MATRIX_STRIDE, member)
        if not module.like_hlsl:
            shape.reverse()
            strides.reverse()
    dtype = f"{scalar_kind(type_)}{width}"
    return replace(leaf, dtype=dtype, shape=(*leaf.shape, *shape), strides=(*leaf.strides, *strides), rank=len(shape))


def scalar_kind(type_: Instruction) -> Scalar:
    if type_.op == Op.TYPE_FLOAT:
        return "float"
    return "int" if type_.args[2] else "uint"


def packed_size(module: Module, type_: Instruction, sizes: dict[int, int]) -> int:
    """The bytes of a type with no padding, which is the least that workgroup memory can take. `sizes` is a memo."""
    if type_.result not in sizes:
        if type_.op == Op.TYPE_STRUCT:
            size = sum(packed_size(module, module.globals[member], sizes) for member in type_.args[1:])
        elif type_.op in (Op.TYPE_ARRAY, Op.TYPE_MATRIX, Op.TYPE_VECTOR):
            count = module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else type_.args[2]
            size = count * packed_size(module, module.element(type_), sizes)
        else:
            size = {Op.TYPE_BOOL: 4, Op.TYPE_POINTER: 8}.get(type_.op) or type_.args[1] // 8
        sizes[type_.result] = size
    return sizes[type_.result]
