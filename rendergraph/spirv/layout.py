"""The memory layout of blocks, as strided numpy arrays."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from .interface import Block, Leaf, Scalar
from .module import Instruction, Module, UnsupportedError, split_decoration
from .numbers import Decoration, Op

MAX_LEAVES = 16_384


def order_matrices(module: Module) -> None:
    """Store every square matrix row by row, so that numpy's bytes are right as they are."""
    order = Decoration.COL_MAJOR if module.like_hlsl else Decoration.ROW_MAJOR
    for target, decorations in module.decorations.items():
        for i in decorations:
            member, kind, _ = split_decoration(i)
            if kind in (Decoration.ROW_MAJOR, Decoration.COL_MAJOR):
                matrix = module.globals[module.globals[target].args[1 + member]]
                while matrix.op in Op.ARRAYS:
                    matrix = module.element(matrix)
                if matrix.op == Op.TYPE_MATRIX and matrix.args[2] == module.element(matrix).args[2]:
                    i.args[2] = order


def separate_members(module: Module) -> None:
    """HLSL packs a scalar into the gap after a matrix's last vector, which Vulkan forbids. Move what overlaps."""
    sizes: dict[int, int] = {}  # of structs

    def size(type_: Instruction, struct: int, member: int) -> int:
        if type_.op in Op.ARRAYS:
            element = size(module.element(type_), struct, member)
            stride = _required(module, type_.result, Decoration.ARRAY_STRIDE)
            if stride < element:
                stride = _round_up(element)
                module.decorate(type_.result, Decoration.ARRAY_STRIDE, stride)
            return (module.constant(type_.args[2]) - 1) * stride + element if type_.op == Op.TYPE_ARRAY else 0
        if type_.op == Op.TYPE_MATRIX:
            stride = _required(module, struct, Decoration.MATRIX_STRIDE, member)
            if module.decoration(struct, Decoration.ROW_MAJOR, member) is None:
                return type_.args[2] * stride
            rows = module.element(type_).args[2]
            return (rows - 1) * stride + packed_size(module, type_, {}) // rows
        return packed_size(module, type_, sizes)

    for id_, struct in module.globals.items():
        offsets = [i for i in module.decorations.get(id_, ()) if split_decoration(i)[1] == Decoration.OFFSET]
        if struct.op == Op.TYPE_STRUCT and offsets:
            end = 0
            for i in sorted(offsets, key=lambda i: i.args[3]):
                if i.args[3] < end:
                    i.args[3] += _round_up(end - i.args[3])  # whole registers, which keeps every alignment
                end = i.args[3] + size(module.globals[struct.args[1 + i.args[1]]], id_, i.args[1])
            sizes[id_] = end


def _round_up(size: int) -> int:
    return -(-size // 16) * 16


def member_name(module: Module, struct: int, member: int) -> str:
    name = module.names.get((struct, member), f"member{member}")
    return "" if name == "@data" else name


def block_of(module: Module, struct: Instruction, *, uniform: bool) -> Block:
    leaves = tuple(islice(_members(module, struct, Leaf((), "", 0, (), (), 0, ())), MAX_LEAVES + 1))
    if len(leaves) > MAX_LEAVES:
        raise UnsupportedError(f"a block has more than {MAX_LEAVES} members. Use arrays.")
    last = len(struct.args) - 2
    tail = module.globals.get(struct.args[-1])
    if tail and tail.op == Op.TYPE_RUNTIME_ARRAY:
        offset = _required(module, struct.result, Decoration.OFFSET, last)
        return Block(leaves, offset, _required(module, tail.result, Decoration.ARRAY_STRIDE))
    size = max((_end(leaf) for leaf in leaves), default=0)
    return Block(leaves, _round_up(size) if uniform else size)  # uniforms are fetched 16 bytes at a time


def _end(leaf: Leaf) -> int:
    last = sum((length - 1) * stride for length, stride in zip(leaf.shape, leaf.strides, strict=True))
    return leaf.offset + last + int(leaf.dtype.lstrip("floatuin")) // 8


def _required(module: Module, target: int, kind: int, member: int = -1) -> int:
    value = module.number(target, kind, member)
    if value is None:
        raise ValueError("a block lacks an offset or a stride")
    return value


def _members(module: Module, struct: Instruction, outer: Leaf) -> Iterator[Leaf]:
    if len(struct.args) == 1:
        raise UnsupportedError(f'the struct "{module.name(struct.result)}" in a block is empty. Remove it.')
    for member, type_id in enumerate(struct.args[1:]):
        type_ = module.globals[type_id]
        shape, strides = list(outer.shape), list(outer.strides)
        while type_.op in Op.ARRAYS:
            shape.append(module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else 0)
            strides.append(_required(module, type_.result, Decoration.ARRAY_STRIDE))
            type_ = module.element(type_)
        leaf = replace(
            outer,
            path=(*outer.path, member_name(module, struct.result, member)),
            offset=outer.offset + _required(module, struct.result, Decoration.OFFSET, member),
            shape=tuple(shape),
            strides=tuple(strides),
            arrays=(*outer.arrays, len(shape) - len(outer.shape)),
        )
        if type_.op == Op.TYPE_STRUCT:
            yield from _members(module, type_, leaf)
        else:
            yield _numbers(module, type_, leaf, struct.result, member)


def _numbers(module: Module, type_: Instruction, leaf: Leaf, struct: int, member: int) -> Leaf:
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
        strides[by_rows] = _required(module, struct, Decoration.MATRIX_STRIDE, member)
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
            size = 4 if type_.op == Op.TYPE_BOOL else type_.args[1] // 8
        sizes[type_.result] = size
    return sizes[type_.result]
