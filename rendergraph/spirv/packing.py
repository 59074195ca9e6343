"""Edits to where the members of blocks lie in memory."""

from rendergraph.core.rounding import round_up
from rendergraph.spirv.layout import member_name, packed_size, required
from rendergraph.spirv.module import Instruction, Module, split_decoration
from rendergraph.spirv.spec import Decoration, Op


def order_matrices(module: Module) -> None:
    """Store every square matrix row by row, so that numpy's bytes are right as they are."""
    order = Decoration.COL_MAJOR if module.like_hlsl else Decoration.ROW_MAJOR
    for target, decorations in module.decorations.items():
        for i in decorations:
            member, kind, _ = split_decoration(i)
            if kind in (Decoration.ROW_MAJOR, Decoration.COL_MAJOR):
                matrix = module.innermost(module.globals[module.globals[target].args[1 + member]])
                if matrix.op == Op.TYPE_MATRIX and matrix.args[2] == module.element(matrix).args[2]:
                    i.args[2] = order


def separate_members(module: Module) -> None:
    """HLSL packs a scalar into the gap after a matrix's last vector, which Vulkan forbids. Move what overlaps."""
    sizes: dict[int, int] = {}  # of structs

    def size(type_: Instruction, struct: int, member: int) -> int:
        if type_.op in Op.ARRAYS:
            element = size(module.element(type_), struct, member)
            stride = required(module, type_.result, Decoration.ARRAY_STRIDE)
            if stride < element:
                stride = round_up(element, 16)
                module.decorate(type_.result, Decoration.ARRAY_STRIDE, stride)
            return (module.constant(type_.args[2]) - 1) * stride + element if type_.op == Op.TYPE_ARRAY else 0
        if type_.op == Op.TYPE_MATRIX:
            stride = required(module, struct, Decoration.MATRIX_STRIDE, member)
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
                    i.args[3] += round_up(end - i.args[3], 16)  # whole registers, which keeps every alignment
                end = i.args[3] + size(module.globals[struct.args[1 + i.args[1]]], id_, i.args[1])
            sizes[id_] = end


def pack_structured_buffers(module: Module) -> None:
    """Pack them as tightly as Direct3D and numpy do, with every matrix row by row. glslang pads as GLSL does."""
    done: dict[int, tuple[int, int]] = {}  # the size and alignment of structs

    def pack(type_: Instruction) -> tuple[int, int]:
        if type_.op in Op.ARRAYS:
            stride, alignment = pack(module.element(type_))
            module.decorate(type_.result, Decoration.ARRAY_STRIDE, stride)
            return stride * (module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else 0), alignment
        if type_.op in (Op.TYPE_MATRIX, Op.TYPE_VECTOR):
            size, alignment = pack(module.element(type_))
            return size * type_.args[2], alignment
        if type_.op != Op.TYPE_STRUCT:
            size = packed_size(module, type_, {})
            return size, size
        if type_.result not in done:
            done[type_.result] = pack_struct(type_)
        return done[type_.result]

    def pack_struct(struct: Instruction) -> tuple[int, int]:
        id_, end, largest = struct.result, 0, 1
        module.undecorate(id_, Decoration.OFFSET, Decoration.ROW_MAJOR, Decoration.COL_MAJOR, Decoration.MATRIX_STRIDE)
        for member, type_ in enumerate(module.globals[type_id] for type_id in struct.args[1:]):
            size, alignment = pack(type_)
            offset = round_up(end, alignment)
            end, largest = offset + size, max(largest, alignment)
            decorations = [[Decoration.OFFSET, offset]]
            type_ = module.innermost(type_)
            if type_.op == Op.TYPE_MATRIX:
                decorations += [[Decoration.COL_MAJOR], [Decoration.MATRIX_STRIDE, pack(module.element(type_))[0]]]
            module.decorations[id_] += [Instruction(Op.MEMBER_DECORATE, [id_, member, *rest]) for rest in decorations]
        return round_up(end, largest), largest

    for struct in map(module.pointee, module.variables()):
        is_buffer = struct.op == Op.TYPE_STRUCT and not member_name(module, struct.result, 0)
        if is_buffer and module.element(struct).op == Op.TYPE_RUNTIME_ARRAY:
            pack(struct)
