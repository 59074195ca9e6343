"""Task and mesh stages: what they hand on, and guards where Vulkan leaves the outcome undefined."""

import re
from collections.abc import Sequence

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import rewrite_code
from rendergraph.spirv.interface import Code
from rendergraph.spirv.layout import scalar_kind
from rendergraph.spirv.mesh_outputs import default_sizes, is_per_primitive, refuse_reading, stores_to
from rendergraph.spirv.module import Instruction, Module, UnsupportedError, split_decoration, text
from rendergraph.spirv.patches import find_output, require_extension
from rendergraph.spirv.spec import BuiltIn, Decoration, Mode, Op, StorageClass
from rendergraph.spirv.varyings import Port

_EMIT_TASKS, _SET_OUTPUTS = 5294, 5295
_TO_FLOAT, _AND, _UNSIGNED_AT_MOST, _AT_MOST = 112, 167, 178, 188
_MESH_SHADING, _SHADING_RATE, _RATE_BUILT_IN = 5283, 4422, 4432
_NEEDS_SLANG = re.compile(r"\b(?:SetMeshOutputCounts|DispatchMesh)\s*\(")


def has_mesh_syntax(hlsl: str) -> bool:
    return bool(_NEEDS_SLANG.search(hlsl))


def patch_mesh_stage(module: Module) -> None:
    refuse_reading(module)
    _drop_unused_shading_rate(module)
    _hold_to_declared_counts(module)
    if any(mode.args[1] == Mode.OUTPUT_POINTS for mode in module.modes):
        default_sizes(module)


def connect_mesh_stages(modules: Sequence[Module], outputs: list[Port], inputs: list[Port]) -> None:
    """`outputs` and `inputs` are those of the mesh and fragment stages, with their final locations."""
    stages = {module.stage: module for module in modules}
    _check_payload(stages.get("task"), stages["mesh"])
    written = {port.location: is_per_primitive(port.module, port.variable) for port in outputs}
    for port in inputs:
        if written[port.location] > is_per_primitive(port.module, port.variable):
            _read_per_primitive(port)
        elif written[port.location] < is_per_primitive(port.module, port.variable):
            raise UnsupportedError(f'"{port}" is perprimitiveEXT in the fragment stage alone. Declare it so in both.')
    if (fragment := stages.get("fragment")) and not stores_to(stages["mesh"], BuiltIn.PRIMITIVE_ID):
        built_ins = (fragment.number(each, Decoration.BUILT_IN) for each in fragment.variables(StorageClass.INPUT))
        if BuiltIn.PRIMITIVE_ID in built_ins:
            raise UnsupportedError(
                "the fragment stage reads the primitive's id, which a mesh stage has to give it. "
                "Write gl_MeshPrimitivesEXT[i].gl_PrimitiveID, or SV_PrimitiveID among its primitives."
            )


def with_bounded_tasks(code: Code, most: Sequence[int], total: int) -> Code:
    """A task group that asks for more mesh groups than the device allows, along an axis or in all, gets none."""
    module = Module(code.spirv, code.stage, code.entry)
    uint, float1 = module.declare_type(Op.TYPE_INT, 32, 0), module.declare_type(Op.TYPE_FLOAT, 32)
    bool1 = module.declare_type(Op.TYPE_BOOL)

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op == _EMIT_TASKS:
            x, y, z = (out.value(_TO_FLOAT, float1, count) for count in i.args[:3])  # as integers they could overflow
            product = out.value(Op.F_MUL, float1, out.value(Op.F_MUL, float1, x, y), z)
            fits = out.value(_AT_MOST, bool1, product, out.real(min(total, 2**24 - 1)))
            for count, limit in zip(i.args, most, strict=False):
                on_axis = out.value(_UNSIGNED_AT_MOST, bool1, count, out.constant(Op.CONSTANT, uint, limit))
                fits = out.value(_AND, bool1, fits, on_axis)
            zero = out.constant(Op.CONSTANT, uint, 0)
            i.args[:3] = [out.value(Op.SELECT, uint, fits, count, zero) for count in i.args[:3]]
        out.code.append(i)

    rewrite_code(module, edit)
    return Code(code.stage, code.entry, module.to_bytes())


def _hold_to_declared_counts(module: Module) -> None:
    """A group that announces more vertices or primitives than the stage declares draws nothing."""
    modes = {mode.args[1]: mode.args[-1] for mode in module.modes}
    declared = modes[Mode.OUTPUT_VERTICES], modes[Mode.OUTPUT_PRIMITIVES]
    uint, bool1 = module.declare_type(Op.TYPE_INT, 32, 0), module.declare_type(Op.TYPE_BOOL)
    if not all(declared):
        raise UnsupportedError("the mesh stage has room for no vertices or no primitives. Declare at least one.")
    if not any(i.op == _SET_OUTPUTS for i in module.code()):
        raise UnsupportedError("the mesh stage never calls SetMeshOutputsEXT or SetMeshOutputCounts.")

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op == _SET_OUTPUTS:
            checks = []
            for count, most, what in zip(i.args, declared, ("vertices", "primitives"), strict=True):
                if count in module.globals and module.globals[count].args[2:] > [most]:
                    raise UnsupportedError(
                        f"the mesh stage outputs {module.constant(count)} {what}, and declares {most}."
                    )
                checks.append(out.value(_UNSIGNED_AT_MOST, bool1, count, out.constant(Op.CONSTANT, uint, most)))
            vertices = out.value(Op.SELECT, uint, checks[0], i.args[0], out.constant(Op.CONSTANT, uint, declared[0]))
            zero = out.constant(Op.CONSTANT, uint, 0)
            i.args = [vertices, out.value(Op.SELECT, uint, out.value(_AND, bool1, *checks), i.args[1], zero)]
        out.code.append(i)

    rewrite_code(module, edit)


def _drop_unused_shading_rate(module: Module) -> None:
    """Debian's glslc declares it, as the last built-in of a primitive, whether or not the shader sets it."""
    variable, member = find_output(module, _RATE_BUILT_IN) or (0, None)
    if stores_to(module, _RATE_BUILT_IN) or (variable and member is None):
        return
    if member is not None:
        block = module.element(module.pointee(variable))
        del block.args[1 + member :]
        module.names.pop((block.result, member), None)
        module.decorations[block.result] = [
            i for i in module.decorations[block.result] if split_decoration(i)[0] != member
        ]
    module.release(_SHADING_RATE)
    name = "SPV_KHR_fragment_shading_rate"
    module.preamble = [i for i in module.preamble if i.op != Op.EXTENSION or text(i.args) != name]


def _check_payload(task: Module | None, mesh: Module) -> None:
    read, written = _payload(mesh), _payload(task) if task else []
    if read and not written:
        source = "the task stage sends none" if task else "there is no task stage. Add Pipeline(task=...)"
        raise UnsupportedError(f"the mesh stage reads a payload, and {source}.")
    if read and read != written:
        raise UnsupportedError("the task and mesh stages declare different payloads. Give both the same type.")


def _payload(module: Module) -> list[object]:
    def members(type_: Instruction) -> list[object]:
        if type_.op == Op.TYPE_STRUCT:
            return [each for member in type_.args[1:] for each in members(module.globals[member])]
        if type_.op in (Op.TYPE_ARRAY, Op.TYPE_MATRIX, Op.TYPE_VECTOR):
            count = module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else type_.args[2]
            return [(count, members(module.element(type_)))]
        return ["bool" if type_.op == Op.TYPE_BOOL else (scalar_kind(type_) == "float", type_.args[1])]

    return [each for v in module.variables(StorageClass.TASK_PAYLOAD) for each in members(module.pointee(v))]


def _read_per_primitive(port: Port) -> None:
    """HLSL has no word for it in a pixel shader, and Vulkan wants both stages to agree."""
    module = port.module
    module.decorate(port.variable, Decoration.PER_PRIMITIVE)
    module.require(_MESH_SHADING)
    require_extension(module, "SPV_EXT_mesh_shader")
    if module.version < 0x10400:
        _to_version_1_4(module)


def _to_version_1_4(module: Module) -> None:
    """The extension needs it, and it has no buffers in the storage class of uniforms."""

    def moved(pointer: int) -> int:
        return module.declare_type(Op.TYPE_POINTER, StorageClass.STORAGE_BUFFER, module.globals[pointer].args[2])

    module.version, pointers = 0x10400, set()
    old = {id_ for id_ in module.globals if module.decoration(id_, Decoration.BUFFER_BLOCK) is not None}
    for variable in module.variables(StorageClass.UNIFORM):
        type_ = module.pointee(variable)
        if (module.element(type_) if type_.op in Op.ARRAYS else type_).result in old:
            declaration = module.globals.pop(variable)
            declaration.args[0], declaration.args[2] = moved(declaration.args[0]), StorageClass.STORAGE_BUFFER
            module.globals[variable] = declaration  # now after its type
            pointers.add(variable)
    for block in old:
        module.undecorate(block, Decoration.BUFFER_BLOCK)
        module.decorate(block, Decoration.BLOCK)
    for i in module.code():
        if (i.op in Op.CHAINS or i.op == Op.COPY_OBJECT) and i.args[2] in pointers:
            i.args[0] = moved(i.args[0])
            pointers.add(i.args[1])
