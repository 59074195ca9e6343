"""1D textures. Each becomes a 2D one that is a texel high, so that it has every format, use and limit of those."""

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import (
    ARRAYED,
    BIAS,
    CONST_OFFSET,
    DIM,
    DIM_1D,
    DIM_2D,
    GRAD,
    LOD,
    MASK_AT,
    OFFSET,
    QUERY_LOD,
    QUERY_SIZE,
    QUERY_SIZE_LOD,
    image_type,
    images_of,
    merge_equal_types,
    rewrite_code,
    value_types,
    variables_of,
)
from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.spec import Op

_CAPABILITIES = 43, 44
_PROJECTING = range(91, 95)


def widen_1d_images(module: Module) -> None:
    images = images_of(module, DIM_1D)
    if not images:
        return
    types = value_types(module)
    for variable in variables_of(module, images):
        module.shapes[variable] = "row"

    def edit(out: Emitter, i: Instruction) -> None:
        at = 0 if i.op == Op.IMAGE_WRITE else 2
        takes_image = i.op in MASK_AT or i.op in (Op.IMAGE_TEXEL_POINTER, QUERY_SIZE_LOD, QUERY_SIZE, QUERY_LOD)
        image = image_type(module, types[i.args[at]]) if takes_image else None
        if image is None or image not in images:
            out.code.append(i)
        elif i.op in (QUERY_SIZE_LOD, QUERY_SIZE):
            _query_size(out, i)
        else:
            used = 1 if i.op == QUERY_LOD else 1 + (bool(image.args[ARRAYED]) or i.op in _PROJECTING)
            i.args[at + 1] = _coordinate(out, i.args[at + 1], types[i.args[at + 1]], used, i.op in _PROJECTING)
            _widen_operands(out, i, types)
            out.code.append(i)

    rewrite_code(module, edit)
    for image in images:
        image.args[DIM] = DIM_2D
    module.release(*_CAPABILITIES)
    merge_equal_types(module)


def _coordinate(out: Emitter, value: int, type_: Instruction, used: int, projects: bool) -> int:
    """With a y in the middle of the row, where a filter takes nothing from the border."""
    module, parts = out.module, [value]
    if type_.op == Op.TYPE_VECTOR:
        type_ = module.element(type_)
        parts = [out.value(Op.COMPOSITE_EXTRACT, type_.result, value, index) for index in range(used)]
    y = out.real(0.5) if type_.op == Op.TYPE_FLOAT else out.constant(Op.CONSTANT_NULL, type_.result)
    parts.insert(1, out.value(Op.F_MUL, type_.result, y, parts[1]) if projects else y)
    return out.value(Op.COMPOSITE_CONSTRUCT, module.declare_type(Op.TYPE_VECTOR, type_.result, len(parts)), *parts)


def _widen_operands(out: Emitter, i: Instruction, types: dict[int, Instruction]) -> None:
    """Gradients and offsets get a y of 0."""
    if len(i.args) <= MASK_AT.get(i.op, len(i.args)):
        return
    mask = i.args[MASK_AT[i.op]]
    first = MASK_AT[i.op] + 1 + bool(mask & BIAS) + bool(mask & LOD)
    for at in range(first, first + 2 * bool(mask & GRAD) + bool(mask & (CONST_OFFSET | OFFSET))):
        scalar = types[i.args[at]].result
        pair = out.module.declare_type(Op.TYPE_VECTOR, scalar, 2), i.args[at], out.constant(Op.CONSTANT, scalar, 0)
        is_constant = mask & CONST_OFFSET and at == first + 2 * bool(mask & GRAD)
        i.args[at] = (
            out.constant(Op.CONSTANT_COMPOSITE, *pair) if is_constant else out.value(Op.COMPOSITE_CONSTRUCT, *pair)
        )


def _query_size(out: Emitter, query: Instruction) -> None:
    wanted = out.module.globals[query.args[0]]
    is_array = wanted.op == Op.TYPE_VECTOR
    wider = out.module.declare_type(Op.TYPE_VECTOR, wanted.args[1] if is_array else wanted.result, 2 + is_array)
    size = out.value(query.op, wider, *query.args[2:])
    op, parts = (Op.VECTOR_SHUFFLE, [size, 0, 2]) if is_array else (Op.COMPOSITE_EXTRACT, [0])
    out.code.append(Instruction(op, [*query.args[:2], size, *parts]))
