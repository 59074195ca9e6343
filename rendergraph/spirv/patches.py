"""Edits that make one stage of a compiler's output behave as its author meant."""

from rendergraph.spirv.module import Instruction, Module, text, words
from rendergraph.spirv.spec import BuiltIn, Decoration, Op, StorageClass
from rendergraph.spirv.usage import find_uses

ONE = 0x3F800000  # the bits of 1.0
_REFLECTION_EXTENSIONS = {"SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type", "SPV_GOOGLE_decorate_string"}


def prune(module: Module) -> None:
    """Remove debug information, and the functions and variables that the entry point never reaches."""
    imports = {i.args[0]: text(i.args[1:]) for i in module.preamble if i.op == Op.EXT_INST_IMPORT}
    debug = {id_ for id_, name in imports.items() if "DebugInfo" in name}

    def is_debug(i: Instruction) -> bool:
        return i.op == Op.EXT_INST and i.args[2] in debug

    reached: set[int] = set()
    mentioned: set[int] = set()
    pending = [module.main]
    while pending:
        if (function := pending.pop()) not in reached:
            reached.add(function)
            body = module.functions[function] = [i for i in module.functions[function] if not is_debug(i)]
            pending += [i.args[2] for i in body if i.op == Op.FUNCTION_CALL]
            mentioned.update(id_ for i in body for id_ in i.ids())
    module.functions = {id_: body for id_, body in module.functions.items() if id_ in reached}
    module.globals = {
        id_: i for id_, i in module.globals.items() if (i.op != Op.VARIABLE or id_ in mentioned) and not is_debug(i)
    }
    alive = mentioned | module.globals.keys()
    module.names = {key: name for key, name in module.names.items() if key[0] in alive}
    for target in module.decorations.keys() - alive:
        del module.decorations[target]


def strip_reflection(module: Module) -> None:
    """Semantics come as extensions that a driver need not have."""
    for target in module.decorations:
        module.undecorate(target, Decoration.USER_SEMANTIC, Decoration.USER_TYPE, Decoration.COUNTER_BUFFER)
    module.preamble = [i for i in module.preamble if i.op != Op.EXTENSION or text(i.args) not in _REFLECTION_EXTENSIONS]


def require_extension(module: Module, name: str) -> None:
    if (extension := Instruction(Op.EXTENSION, words(name))) not in module.preamble:
        module.preamble.insert(sum(i.op == Op.CAPABILITY for i in module.preamble), extension)


def push_constants_to_uniforms(module: Module) -> None:
    """A pushed value would live in the command buffer, which then could not be replayed. Shader records go too."""
    for i in module.globals.values():
        at = {Op.TYPE_POINTER: 1, Op.VARIABLE: 2}.get(i.op)
        if at and i.args[at] in (StorageClass.PUSH_CONSTANT, StorageClass.SHADER_RECORD):
            i.args[at] = StorageClass.UNIFORM


def retype(module: Module, variable: int, type_: int) -> None:
    declaration = module.globals.pop(variable)
    declaration.args[0] = module.declare_type(Op.TYPE_POINTER, declaration.args[2], type_)
    module.globals[variable] = declaration  # now after its type


def make_private(module: Module, variable: int) -> None:
    """Turn an input or output into a plain global variable."""

    def private(pointer: int) -> int:
        return module.declare_type(Op.TYPE_POINTER, StorageClass.PRIVATE, module.globals[pointer].args[2])

    declaration = module.globals.pop(variable)
    declaration.args[0], declaration.args[2] = private(declaration.args[0]), StorageClass.PRIVATE
    module.globals[variable] = declaration  # now after its type
    module.decorations.pop(variable, None)
    pointers = {variable}
    for i in module.code():
        if (i.op in Op.CHAINS or i.op == Op.COPY_OBJECT) and i.args[2] in pointers:
            i.args[0] = private(i.args[0])
            pointers.add(i.args[1])


def direct3d_position(module: Module) -> None:
    """A fragment's SV_Position.w is the clip-space w in Direct3D, and its reciprocal in Vulkan."""
    for position in module.variables(StorageClass.INPUT):
        if module.number(position, Decoration.BUILT_IN) != BuiltIn.FRAG_COORD:
            continue
        vector = module.pointee(position)
        float4, float1 = vector.args[:2]
        raw = module.declare(Op.VARIABLE, module.globals[position].args[0], StorageClass.INPUT)
        module.decorate(raw, Decoration.BUILT_IN, BuiltIn.FRAG_COORD)
        make_private(module, position)
        one = module.declare(Op.CONSTANT, float1, ONE)
        value, reciprocal, w, result = (module.new_id() for _ in range(4))
        module.prepend(
            [
                Instruction(Op.LOAD, [float4, value, raw]),
                Instruction(Op.COMPOSITE_EXTRACT, [float1, reciprocal, value, 3]),
                Instruction(Op.F_DIV, [float1, w, one, reciprocal]),
                Instruction(Op.COMPOSITE_INSERT, [float4, result, w, value, 3]),
                Instruction(Op.STORE, [position, result]),
            ]
        )


def find_output(module: Module, builtin: int) -> tuple[int, int | None] | None:
    """The variable of a built-in output, and its member if that variable is a block."""
    for variable in module.variables(StorageClass.OUTPUT):
        if module.number(variable, Decoration.BUILT_IN) == builtin:
            return variable, None
        block = module.element(module.pointee(variable)) if module.info.meshes else module.pointee(variable)
        for member in range(len(block.args) - 1):
            if module.number(block.result, Decoration.BUILT_IN, member) == builtin:
                return variable, member
    return None


def writes_output(module: Module, builtin: int) -> bool:
    found = find_output(module, builtin)
    if found is None:
        return False
    use = find_uses(module)[found[0]]
    if module.info.meshes:  # whose paths start with the vertex or primitive
        use.paths = {path[1:] for path in use.paths}
    return use.writes and (found[1] is None or use.touches(found[1]))
