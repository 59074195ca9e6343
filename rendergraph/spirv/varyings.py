"""What the stages pass on to each other."""

import re

from rendergraph.core.errors import quoted
from rendergraph.core.records import record
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.interface import Scalar
from rendergraph.spirv.layout import scalar_kind
from rendergraph.spirv.module import Instruction, Module, UnsupportedError, split_decoration, text
from rendergraph.spirv.patches import make_private
from rendergraph.spirv.spec import Decoration, Op, StorageClass

_MAX_LOCATIONS = 4096  # far past any device's limit, so that it is that limit which an error names


@record
class Port:
    """An input or output that is not built in."""

    module: Module
    variable: int
    name: str
    semantic: str
    location: int
    explicit: bool  # the source gives the location
    type: Instruction  # of one vertex
    per_vertex: bool  # or else there is one for a whole primitive

    def __str__(self) -> str:
        return f"{self.name} : {self.semantic}" if self.semantic else self.name

    @property
    def path(self) -> str:
        """Such as "input.lights[1].color", where a compiler has taken structs and arrays apart."""
        return self.module.name(self.variable)

    @property
    def subscripts(self) -> list[int]:
        return [int(index) for index in re.findall(r"\[(\d+)\]", self.path)]


def ports(module: Module, storage: int, declarations: Declarations) -> list[Port]:
    found = []
    arrayed = module.info.arrayed_inputs if storage == StorageClass.INPUT else module.info.arrayed_outputs
    for variable in module.variables(storage):
        type_ = module.pointee(variable)
        per_vertex = is_per_vertex(module, variable)
        if arrayed and per_vertex and type_.op == Op.TYPE_ARRAY:
            type_ = module.element(type_)
        decorations = module.decorations[variable] + module.decorations[type_.result]
        if any(split_decoration(i)[1] == Decoration.BUILT_IN for i in decorations):
            continue
        location = module.number(variable, Decoration.LOCATION)
        if location is None:
            location = module.number(type_.result, Decoration.LOCATION, 0) or 0
        block = module.innermost(type_).result
        is_block = module.decoration(block, Decoration.BLOCK) is not None
        name = module.name(block if is_block else variable).rpartition(".")[2] or f"location{location}"
        semantic = text(module.decoration(variable, Decoration.USER_SEMANTIC) or [])
        name = semantic if name.startswith(("@", "entryPointParam_")) and semantic else name  # a return value
        explicit = declarations.precompiled or name in declarations.located
        found.append(Port(module, variable, name, semantic, location, explicit, type_, per_vertex))
    return sorted(found, key=lambda port: port.location)


def is_per_vertex(module: Module, variable: int) -> bool:
    type_ = module.innermost(module.pointee(variable))
    decorations = module.decorations[variable] + module.decorations[type_.result]
    return all(split_decoration(i)[1] != Decoration.PATCH for i in decorations)


def connect(outputs: list[Port], inputs: list[Port], producer: Stage) -> None:
    """Give each input the location of its output. Compilers number both by order, which crosses them."""
    pairs = []
    for per_vertex in (True, False):
        written, read = ([port for port in side if port.per_vertex == per_vertex] for side in (outputs, inputs))
        pairs += _match(written, read, producer)
    _wire(outputs, pairs)


def _match(outputs: list[Port], inputs: list[Port], producer: Stage) -> list[tuple[Port, Port]]:
    """By semantic or name. Where that fails and the source gives every location, by location, as in Vulkan."""
    placed = [(output, port) for port in inputs for output in outputs if _is_placed_alike(output, port)]
    can_place = len(placed) == len(inputs) and all(_fits(*pair) for pair in placed)
    try:
        named = _match_names(outputs, inputs, producer)
    except UnsupportedError:
        if can_place:
            return placed
        raise
    return placed if can_place and not all(_fits(*pair) for pair in named) else named


def _is_placed_alike(output: Port, port: Port) -> bool:
    """Slang's varyings need no semantic, and then their order is all that places them."""
    deliberate = all(p.explicit or (p.module.like_hlsl and not p.semantic) for p in (output, port))
    places = {(p.location, p.module.number(p.variable, Decoration.COMPONENT) or 0) for p in (output, port)}
    return deliberate and len(places) == 1


def _fits(output: Port, port: Port) -> bool:
    """An input may be a shorter vector."""
    written, read = slots_of(output.module, output.type), slots_of(port.module, port.type)
    return read == written or (len(read) == len(written) == 1 and read[0][:2] == written[0][:2] and read < written)


def _match_names(outputs: list[Port], inputs: list[Port], producer: Stage) -> list[tuple[Port, Port]]:
    by_semantic = _by_semantic(outputs)
    semantics = {port.variable: semantic for semantic, port in _by_semantic(inputs).items()}
    pairs = []
    for port in inputs:
        if port.semantic and by_semantic:
            source = _same_element(outputs, port) or by_semantic.get(semantics[port.variable])
        else:
            source = _namesake(outputs, port)
            source = source or next((output for output in outputs if _same_location(output, port, inputs)), None)
        if source is None:
            rate = " for each vertex" if port.per_vertex else " once for a primitive"
            raise UnsupportedError(
                f'the {port.module.stage} stage reads "{port}", which the {producer} stage does not write'
                f"{rate if STAGES[producer].arrayed_outputs else ''}. "
                f"It writes {quoted(outputs) or 'only built-in outputs'}. Match the semantic, name or location."
            )
        pairs.append((source, port))
    return pairs


def _same_element(outputs: list[Port], port: Port) -> Port | None:
    """Unread elements are gone, so the semantic's index cannot be counted through an array of several axes."""
    alike = (output for output in outputs if output.semantic.upper() == port.semantic.upper())
    return next((output for output in alike if output.subscripts == port.subscripts != []), None)


def _namesake(outputs: list[Port], port: Port) -> Port | None:
    """Members of nested structs may share a name. Then as much more of the path must agree as tells them apart."""
    found, parts = [output for output in outputs if output.name == port.name], port.path.split(".")
    for depth in range(2, len(parts) + 1):
        found = [output for output in found if output.path.split(".")[-depth:] == parts[-depth:]] or found
    if len(found) > 1:
        raise UnsupportedError(
            f'the {port.module.stage} stage reads "{port.path}", and several outputs are called "{port.name}". '
            "Give each member a semantic of its own."
        )
    return found[0] if found else None


def connect_triangle(outputs: list[Port], inputs: list[Port]) -> None:
    """The built-in triangle's uv feeds the first input, whatever that is called."""
    if len(inputs) > 1:
        raise UnsupportedError(
            f"it reads {quoted(inputs)}, but a fullscreen pass supplies only one input, the uv. Add a vertex shader."
        )
    _wire(outputs, list(zip(outputs, inputs, strict=False)))


def _same_location(output: Port, port: Port, inputs: list[Port]) -> bool:
    deliberate = all(p.explicit or p.semantic for p in (output, port))
    components = {p.module.number(p.variable, Decoration.COMPONENT) or 0 for p in (output, port)}
    taken = any(other.name == output.name for other in inputs)
    return deliberate and output.location == port.location and len(components) == 1 and not taken


def _by_semantic(found: list[Port]) -> dict[tuple[str, int], Port]:
    """TEXCOORD is TEXCOORD0, and the elements of an array take the following indices."""
    table: dict[tuple[str, int], Port] = {}
    for port in found:
        if port.semantic:
            stem = re.sub(r"[0-9]+$", "", port.semantic)
            index = int(port.semantic[len(stem) :] or 0) + sum(port.subscripts[-1:])
            while (stem.upper(), index) in table:
                index += 1
            table[stem.upper(), index] = port
    return table


def _wire(outputs: list[Port], pairs: list[tuple[Port, Port]]) -> None:
    location = 0
    for output in outputs:
        readers = [port for source, port in pairs if source is output]
        # Invocations that make a primitive together can read each other's outputs, so those must stay.
        if not readers and output.type.op != Op.TYPE_STRUCT and not output.module.info.arrayed_outputs:
            make_private(output.module, output.variable)
            continue
        written = slots_of(output.module, output.type)
        place(output, location)
        for port in readers:
            read = slots_of(port.module, port.type)
            if not _fits(output, port):
                raise UnsupportedError(
                    f'the {port.module.stage} stage reads "{port}" as {_spell(read)}, but the {output.module.stage} '
                    f'stage writes "{output}" as {_spell(written)}. Give both the same type.'
                )
            _check_order(output, port)
            place(port, location)
            if port.module.stage == "fragment" and port.type.op != Op.TYPE_STRUCT and read[0][0] != "float":
                port.module.decorate(port.variable, Decoration.FLAT)  # as Direct3D does for integers
        location += sum(2 if width * components > 128 else 1 for _, width, components in written)


def _check_order(output: Port, port: Port) -> None:
    """Members are passed by their order, so the same ones in another order would be crossed."""
    written, read = (_member_names(each.module, each.type) for each in (output, port))
    if written != read and sorted(written) == sorted(read):
        raise UnsupportedError(
            f'the {port.module.stage} stage declares the members of "{port}" as {quoted(read)}, and the '
            f"{output.module.stage} stage as {quoted(written)}. Give both the same order."
        )


def _member_names(module: Module, type_: Instruction) -> list[str]:
    type_ = module.innermost(type_)
    members = range(len(type_.args) - 1) if type_.op == Op.TYPE_STRUCT else ()
    return [module.name(type_.result, member) for member in members]


def place(port: Port, location: int) -> None:
    port.module.undecorate(port.type.result, Decoration.LOCATION, Decoration.COMPONENT)
    port.module.undecorate(port.variable, Decoration.COMPONENT)
    port.module.decorate(port.variable, Decoration.LOCATION, location)


def slots_of(module: Module, type_: Instruction) -> list[tuple[Scalar, int, int]]:
    """The scalar, width and component count of each vector that a type is made of."""
    if type_.op in (Op.TYPE_FLOAT, Op.TYPE_INT):
        return [(scalar_kind(type_), type_.args[1], 1)]
    if type_.op == Op.TYPE_VECTOR:
        return [(*slots_of(module, module.element(type_))[0][:2], type_.args[2])]
    if type_.op == Op.TYPE_STRUCT:
        slots = [slot for member in type_.args[1:] for slot in slots_of(module, module.globals[member])]
    elif type_.op in (Op.TYPE_ARRAY, Op.TYPE_MATRIX):
        count = module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else type_.args[2]
        slots = slots_of(module, module.element(type_)) * min(count, _MAX_LOCATIONS + 1)
    else:
        raise UnsupportedError("an input or output is not made of numbers. Pass a bool as a uint.")
    if not 0 < len(slots) <= _MAX_LOCATIONS:
        raise UnsupportedError(f"an input or output is empty or has more than {_MAX_LOCATIONS} vectors.")
    return slots


def _spell(slots: list[tuple[Scalar, int, int]]) -> str:
    return ", ".join(f"{scalar}{'' if width == 32 else f'{width}_t'}{count}" for scalar, width, count in slots)
