"""What the patches of textures share: where image instructions keep their operands, and edits to image types."""

from collections.abc import Callable, Iterator

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.spec import Op, StorageClass

FETCH, QUERY_SIZE_LOD, QUERY_SIZE, QUERY_LOD = 95, 103, 104, 105
DIM, ARRAYED, MULTISAMPLED, SAMPLED = 2, 4, 5, 6  # operands of an image type
DIM_1D, DIM_2D, DIM_BUFFER, DIM_SUBPASS = 0, 1, 5, 6
BIAS, LOD, GRAD, CONST_OFFSET, OFFSET = 1, 2, 4, 8, 16  # image operands, in the order in which they follow their mask

# Where each instruction that takes an image and a coordinate has its mask of image operands.
MASK_AT = {
    **dict.fromkeys((87, 88, 91, 92, FETCH, Op.IMAGE_READ), 4),
    **dict.fromkeys((89, 90, 93, 94, 96, 97), 5),
    Op.IMAGE_WRITE: 3,
}
# Those whose result comes from the image that is their first operand: lookups, reads and queries.
LOOKUPS = frozenset({*range(87, 99), *range(QUERY_SIZE_LOD, 108)})
# Those whose result stands for the same image or block as an operand.
CARRIERS = frozenset({*Op.CHAINS, Op.LOAD, Op.COPY_OBJECT, Op.IMAGE, Op.SAMPLED_IMAGE, Op.IMAGE_TEXEL_POINTER})


def carried(i: Instruction) -> list[int]:
    """The pointers and images that a result stands for."""
    return i.args[2 : 3 + (i.op == Op.SAMPLED_IMAGE)] if i.op in CARRIERS else []


def value_types(module: Module) -> dict[int, Instruction]:
    """The type of each constant, variable and result."""
    types = {id_: i for id_, i in module.globals.items() if i.is_type}
    typed = (i for i in (*module.globals.values(), *module.code()) if not i.is_type and len(i.args) > 1)
    return {i.args[1]: types[i.args[0]] for i in typed if i.args[0] in types}


def image_type(module: Module, type_: Instruction) -> Instruction | None:
    """The image that a type is, holds or points to."""
    while type_.op in (Op.TYPE_POINTER, Op.TYPE_SAMPLED_IMAGE, *Op.ARRAYS):
        if type_.op == Op.TYPE_POINTER and type_.args[1] == StorageClass.PHYSICAL:  # these may form cycles
            return None
        type_ = module.globals[type_.args[2 if type_.op == Op.TYPE_POINTER else 1]]
    return type_ if type_.op == Op.TYPE_IMAGE else None


def images_of(module: Module, dim: int) -> list[Instruction]:
    return [i for i in module.globals.values() if i.op == Op.TYPE_IMAGE and i.args[DIM] == dim]


def variables_of(module: Module, images: list[Instruction]) -> list[int]:
    """Those that hold one of these image types, or an array of it."""
    variables = module.variables(StorageClass.UNIFORM_CONSTANT)
    return [each for each in variables if image_type(module, module.globals[module.globals[each].args[0]]) in images]


def rewrite_code(module: Module, edit: Callable[[Emitter, Instruction], None]) -> None:
    """`edit` is given each instruction, and emits what takes its place."""
    for body in module.functions.values():
        out = Emitter(module)
        for i in body:
            edit(out, i)
        body[:] = out.code


def merge_equal_types(module: Module) -> None:
    """An edit may have made two image types the same, which SPIR-V forbids."""
    first: dict[tuple[int, ...], int] = {}
    merged: dict[int, int] = {}
    for id_, i in list(module.globals.items()):
        for at in _type_positions(i):
            i.args[at] = merged.get(i.args[at], i.args[at])
        is_unique = i.op in (Op.TYPE_IMAGE, Op.TYPE_SAMPLED_IMAGE, Op.TYPE_FUNCTION)
        if is_unique and (twin := first.setdefault((i.op, *i.args[1:]), id_)) != id_:
            merged[id_] = twin
            del module.globals[id_]
    for i in module.code():
        for at in i.id_positions():
            i.args[at] = merged.get(i.args[at], i.args[at])


def _type_positions(i: Instruction) -> Iterator[int]:
    if i.op in (Op.TYPE_SAMPLED_IMAGE, Op.TYPE_STRUCT, Op.TYPE_FUNCTION, *Op.ARRAYS):
        yield from range(1, len(i.args))
    elif i.op == Op.TYPE_POINTER:
        yield 2
    elif not i.is_type:
        yield 0
