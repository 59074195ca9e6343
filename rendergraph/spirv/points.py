"""The size of points and the position within them."""

from collections.abc import Callable

from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.patches import ONE, find_output, writes_output
from rendergraph.spirv.spec import BuiltIn, Decoration, Op, StorageClass
from rendergraph.spirv.varyings import Port, slots_of


def size_from_semantic(outputs: list[Port]) -> None:
    """Copy the output PSIZE to the point size. It stays a varying, which the fragment stage may read."""
    for port in outputs:
        if port.semantic.upper() in ("PSIZE", "PSIZE0", "SV_POINTSIZE"):
            _expect_floats(port, 1)
            _copy_to_size(port)
            return


def coordinate_from_semantic(inputs: list[Port]) -> None:
    """glslc takes SV_PointCoord for a varying."""
    for port in inputs:
        if port.semantic.upper() == "SV_POINTCOORD":
            _expect_floats(port, 2)
            port.module.decorations[port.variable].clear()
            port.module.decorate(port.variable, Decoration.BUILT_IN, BuiltIn.POINT_COORD)


def default_size(module: Module) -> None:
    """Points have an undefined size in Vulkan unless the shader sets one. Direct3D's are one pixel."""
    if not writes_output(module, BuiltIn.POINT_SIZE):
        one = module.declare(Op.CONSTANT, module.declare_type(Op.TYPE_FLOAT, 32), ONE)
        _set_size(module, lambda size: [Instruction(Op.STORE, [size, one])])


def _expect_floats(port: Port, count: int) -> None:
    if port.type.op not in (Op.TYPE_FLOAT, Op.TYPE_VECTOR) or slots_of(port.module, port.type) != [
        ("float", 32, count)
    ]:
        raise UnsupportedError(f'"{port}" must be a float{count if count > 1 else ""}.')


def _copy_to_size(port: Port) -> None:
    def copy(size: int) -> list[Instruction]:
        value = port.module.new_id()
        return [Instruction(Op.LOAD, [port.type.result, value, port.variable]), Instruction(Op.STORE, [size, value])]

    _set_size(port.module, copy)


def _set_size(module: Module, store: Callable[[int], list[Instruction]]) -> None:
    """Run `store`, which takes a pointer to the point size, wherever a vertex is finished."""
    pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.OUTPUT, module.declare_type(Op.TYPE_FLOAT, 32))
    found = find_output(module, BuiltIn.POINT_SIZE)
    variable, member = found or (module.declare(Op.VARIABLE, pointer, StorageClass.OUTPUT), None)
    if not found:
        module.decorate(variable, Decoration.BUILT_IN, BuiltIn.POINT_SIZE)

    def code() -> list[Instruction]:
        if member is None:
            return store(variable)
        index, size = module.declare(Op.CONSTANT, module.declare_type(Op.TYPE_INT, 32, 1), member), module.new_id()
        return [Instruction(Op.ACCESS_CHAIN, [pointer, size, variable, index]), *store(size)]

    finish, bodies = Op.RETURN, [module.functions[module.main]]
    if module.info.point_size:
        module.require(module.info.point_size)
    if module.stage == "geometry":
        finish, bodies = Op.EMIT_VERTEX, list(module.functions.values())
    for body in bodies:
        body[:] = [new for i in body for new in ([*code(), i] if i.op == finish else [i])]
