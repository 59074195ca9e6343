"""The outputs of a mesh stage. They are arrays that cannot be read back, so each patch works at the stores."""

from collections.abc import Callable

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import rewrite_code
from rendergraph.spirv.module import Instruction, Module, UnsupportedError, split_decoration
from rendergraph.spirv.patches import find_output
from rendergraph.spirv.spec import BuiltIn, Decoration, Op, StorageClass


def is_per_primitive(module: Module, variable: int) -> bool:
    type_ = module.innermost(module.pointee(variable))
    decorations = module.decorations[variable] + module.decorations[type_.result]
    return any(split_decoration(i)[1] == Decoration.PER_PRIMITIVE for i in decorations)


def _paths(module: Module) -> dict[int, list[int]]:
    """For each pointer into an output: the variable, and then the indices."""
    paths = {variable: [variable] for variable in module.variables(StorageClass.OUTPUT)}
    for i in module.code():
        if (i.op in Op.CHAINS or i.op == Op.COPY_OBJECT) and i.args[2] in paths:
            paths[i.args[1]] = paths[i.args[2]] + i.args[3:]
    return paths


def refuse_reading(module: Module) -> None:
    paths = _paths(module)
    for i in module.code():
        if i.op == Op.LOAD and i.args[2] in paths:
            raise UnsupportedError(
                f'the mesh stage reads its output "{module.name(paths[i.args[2]][0])}", which Vulkan forbids. '
                "Work the value out in a local variable, and assign it once."
            )


def stores_to(module: Module, builtin: int) -> dict[int, list[int]]:
    """The pointers through which a built-in is written. Each has the vertex or primitive, then any component."""
    variable, member = find_output(module, builtin) or (0, None)
    stored, found = {i.args[0] for i in module.code() if i.op == Op.STORE}, {}
    for pointer, (base, *indices) in _paths(module).items():
        if base == variable and pointer in stored:
            if len(indices) < 1 + (member is not None):
                raise UnsupportedError(f'the mesh stage assigns "{module.name(base)}" whole. Set one member at a time.')
            if member is None or module.constant(indices.pop(1)) == member:
                found[pointer] = indices
    return found


def _pointer_to(out: Emitter, output: tuple[int, int | None], type_: int, vertex: int) -> int:
    variable, member = output
    return out.chain(StorageClass.OUTPUT, type_, variable, vertex, *([] if member is None else [out.integer(member)]))


def change_positions(module: Module, change: Callable[[Emitter, int], int]) -> None:
    """Where they are written a component at a time, each invocation gathers them in an array of its own."""
    output, stores = find_output(module, BuiltIn.POSITION), stores_to(module, BuiltIn.POSITION)
    if not output:
        return
    float1 = module.declare_type(Op.TYPE_FLOAT, 32)
    float4, gathered = module.declare_type(Op.TYPE_VECTOR, float1, 4), None
    if any(len(indices) > 1 for indices in stores.values()):
        array = module.declare_type(Op.TYPE_ARRAY, float4, module.pointee(output[0]).args[2])
        pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.PRIVATE, array)
        gathered = module.declare(Op.VARIABLE, pointer, StorageClass.PRIVATE)

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op == Op.STORE and (indices := stores.get(i.args[0])):
            position = i.args[1]
            if gathered:
                out.store(
                    out.chain(StorageClass.PRIVATE, float1 if indices[1:] else float4, gathered, *indices), position
                )
                position = out.value(Op.LOAD, float4, out.chain(StorageClass.PRIVATE, float4, gathered, indices[0]))
            i.args[:2] = _pointer_to(out, output, float4, indices[0]), change(out, position)
        out.code.append(i)

    rewrite_code(module, edit)


def default_sizes(module: Module) -> None:
    """Points are one pixel unless the stage sets their size."""
    position, stores = find_output(module, BuiltIn.POSITION), stores_to(module, BuiltIn.POSITION)
    if not position or stores_to(module, BuiltIn.POINT_SIZE):
        return
    float1 = module.declare_type(Op.TYPE_FLOAT, 32)
    if not (size := find_output(module, BuiltIn.POINT_SIZE)):
        array = module.declare_type(Op.TYPE_ARRAY, float1, module.pointee(position[0]).args[2])
        pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.OUTPUT, array)
        size = module.declare(Op.VARIABLE, pointer, StorageClass.OUTPUT), None
        module.decorate(size[0], Decoration.BUILT_IN, BuiltIn.POINT_SIZE)

    def edit(out: Emitter, i: Instruction) -> None:
        out.code.append(i)
        if i.op == Op.STORE and (indices := stores.get(i.args[0])):
            out.store(_pointer_to(out, size, float1, indices[0]), out.real(1))

    rewrite_code(module, edit)
