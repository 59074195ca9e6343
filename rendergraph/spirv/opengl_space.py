"""OpenGL's space, as patches to a pipeline's stages.

Its images lie in memory as OpenGL's do, with the bottom row first. So gl_FragCoord, dFdy, uv, viewports and scissors
are right as they are. What remains is mainly to draw upside down, and to map the clip depth from -1..1 to 0..1.
"""

from collections.abc import Sequence

from rendergraph.core.state import Front, PipelineState
from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.interface import Code, Program
from rendergraph.spirv.mesh_outputs import change_positions
from rendergraph.spirv.module import Instruction, Module, UnsupportedError, reading, split_decoration
from rendergraph.spirv.opengl import ORIGIN_UPPER_LEFT, change_input
from rendergraph.spirv.patches import find_output
from rendergraph.spirv.spec import BuiltIn, Decoration, Op, StorageClass

_PROJECTED_COMPARISONS = {93, 94, 311, 312}  # they divide the reference by the coordinate's third component


def in_opengl_space(program: Program, codes: Sequence[Code], where: str) -> tuple[Code, ...]:
    """The built-in triangle stays as it is, since its uv starts at the first row in either space."""
    with reading(f"{where}: {program.label}"):
        modules = [Module(code.spirv, code.stage, code.entry) for code in codes]
        if not program.builtin_triangle:
            _move_positions([module for module in modules if module.info.positions][-1])
        if modules[-1].stage == "fragment":
            _turn_fragments(modules[-1])
        for module in modules:
            _clamp_references(module)
        return tuple(Code(module.stage, module.entry, module.to_bytes()) for module in modules)


def front_face(program: Program, state: PipelineState) -> Front:
    """Drawing upside down reverses the winding."""
    if state.space == "opengl" and not program.builtin_triangle:
        return "cw" if state.front == "ccw" else "ccw"
    return state.front


def _turn_fragments(module: Module) -> None:
    if ORIGIN_UPPER_LEFT in module.notes:
        raise UnsupportedError(
            'with space="opengl", gl_FragCoord cannot be origin_upper_left. '
            "Declare uniform vec2 rg_resolution, and use rg_resolution.y - gl_FragCoord.y."
        )
    change_input(module, BuiltIn.POINT_COORD, scale=(1, -1), offset=(0, 1))  # it starts at the top in both spaces


def _moved(out: Emitter, position: int) -> int:
    float1 = out.module.declare_type(Op.TYPE_FLOAT, 32)
    x, y, z, w = (out.value(Op.COMPOSITE_EXTRACT, float1, position, axis) for axis in range(4))
    y, z = (
        out.value(Op.F_NEGATE, float1, y),
        out.value(Op.F_MUL, float1, out.value(Op.F_ADD, float1, z, w), out.real(0.5)),
    )
    return out.value(Op.COMPOSITE_CONSTRUCT, out.module.declare_type(Op.TYPE_VECTOR, float1, 4), x, y, z, w)


def _move_positions(module: Module) -> None:
    if module.info.meshes:
        change_positions(module, _moved)
        return
    found = find_output(module, BuiltIn.POSITION)
    if found is None:
        return
    variable, member = found
    float1 = module.declare_type(Op.TYPE_FLOAT, 32)
    float4 = module.declare_type(Op.TYPE_VECTOR, float1, 4)

    def around(finish: Instruction) -> list[Instruction]:
        out = Emitter(module)
        pointer = variable if member is None else out.chain(StorageClass.OUTPUT, float4, variable, out.integer(member))
        position = out.value(Op.LOAD, float4, pointer)
        out.store(pointer, _moved(out, position))
        out.code.append(finish)
        if finish.op != Op.RETURN:  # drivers keep it for the next vertex, and shaders count on that
            out.store(pointer, position)
        return out.code

    emits = module.stage == "geometry"
    for body in module.functions.values() if emits else [module.functions[module.main]]:
        body[:] = [
            new for i in body for new in (around(i) if i.op == (Op.EMIT_VERTEX if emits else Op.RETURN) else [i])
        ]


def _clamp_references(module: Module) -> None:
    """OpenGL's depth textures are normalised, so it clamps what they are compared with: past the far plane is lit."""

    def clamped(lookup: Instruction) -> list[Instruction]:
        out, float1, reference = Emitter(module), module.declare_type(Op.TYPE_FLOAT, 32), lookup.args[4]
        is_projected = lookup.op in _PROJECTED_COMPARISONS
        one = out.value(Op.COMPOSITE_EXTRACT, float1, lookup.args[3], 2) if is_projected else out.real(1)
        bool1, share = module.declare_type(Op.TYPE_BOOL), out.value(Op.F_DIV, float1, reference, one)
        for comparison, limit, instead in (Op.F_ORD_LESS_THAN, 0, out.real(0)), (Op.F_ORD_GREATER_THAN, 1, one):
            beyond = out.value(comparison, bool1, share, out.real(limit))
            lookup.args[4] = out.value(Op.SELECT, float1, beyond, instead, lookup.args[4])
        return [*out.code, lookup]

    for body in module.functions.values():
        body[:] = [new for i in body for new in (clamped(i) if i.op in Op.DEPTH_COMPARISONS else [i])]


def has_flat_inputs(program: Program) -> bool:
    """Then it matters which vertex of a primitive provokes it: the last in OpenGL, and the first in Vulkan."""
    modules = (Module(code.spirv, code.stage, code.entry) for code in program.stages if code.stage == "fragment")
    return any(
        split_decoration(i)[1] == Decoration.FLAT
        for module in modules
        for target, decorations in module.decorations.items()
        if module.decoration(target, Decoration.BUILT_IN) is None
        for i in decorations
    )
