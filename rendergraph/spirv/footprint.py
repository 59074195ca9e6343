"""How much a stage's final code takes of each thing that devices limit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from graphlib import TopologicalSorter

from rendergraph.core.records import record
from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.interface import Code
from rendergraph.spirv.kept import kept
from rendergraph.spirv.layout import packed_size
from rendergraph.spirv.module import Instruction, Module, reading, text
from rendergraph.spirv.spec import BuiltIn, Decoration, Op, StorageClass
from rendergraph.spirv.varyings import Port, ports, slots_of

_CLIP_DISTANCE, _CULL_DISTANCE = 3, 4  # built-ins
_INVOCATIONS, _OUTPUT_VERTICES = 0, 26  # execution modes
_GATHERS = {96, 97, 314, 315}
_OFFSET_OPERANDS = {  # where each instruction that can take a constant offset has its mask of image operands
    **dict.fromkeys((87, 88, 91, 92, 95, 305, 306, 313), 4),
    **dict.fromkeys((89, 90, 93, 94, 307, 308, *_GATHERS), 5),
}
_BIAS, _LOD, _GRAD, _CONST_OFFSET, _OFFSET, _CONST_OFFSETS = 1, 2, 4, 8, 16, 32


@record
class Varyings:
    """Inputs or outputs. A location has room for four components."""

    locations: int = 0  # up to the last one in use
    components: int = 0
    built_in: int = 0  # components of the position, the point size and the distances


@record
class Footprint:
    capabilities: frozenset[int]
    extensions: frozenset[str]
    modes: frozenset[int]  # of execution
    inputs: Varyings  # of one vertex
    outputs: Varyings
    patch_outputs: Varyings
    clip_distances: int
    cull_distances: int
    sample_mask_words: int
    output_vertices: int
    invocations: int
    texel_offsets: frozenset[int]
    gather_offsets: frozenset[int]
    private_bytes: int  # of one invocation's arrays
    instructions: int  # once every call is inlined, as drivers do


@lru_cache(maxsize=256)
def footprint_of(code: Code, label: str) -> Footprint:
    return kept(Footprint, ascii((code.stage, code.entry)).encode() + code.spirv, b"", partial(_measure, code, label))


def _measure(code: Code, label: str) -> Footprint:
    with reading(label):
        module = Module(code.spirv, code.stage, code.entry)
        sides = StorageClass.INPUT, StorageClass.OUTPUT
        inputs, outputs = (ports(module, storage, Declarations()) for storage in sides)
        read, written = (Counter(dict(_built_ins(module, storage))) for storage in sides)
        modes = {mode.args[1]: mode.args[-1] for mode in module.modes}
        offsets = [
            (i.op in _GATHERS, offset)
            for i in module.code()
            if i.op in _OFFSET_OPERANDS
            for offset in _offsets(module, i)
        ]
        return Footprint(
            capabilities=frozenset(module.capabilities),
            extensions=frozenset(text(i.args) for i in module.preamble if i.op == Op.EXTENSION),
            modes=frozenset(modes),
            inputs=_varyings([port for port in inputs if port.per_vertex], read),
            outputs=_varyings([port for port in outputs if port.per_vertex], written),
            patch_outputs=_varyings([port for port in outputs if not port.per_vertex], Counter()),
            clip_distances=(read | written)[_CLIP_DISTANCE],
            cull_distances=(read | written)[_CULL_DISTANCE],
            sample_mask_words=(read | written)[BuiltIn.SAMPLE_MASK],
            output_vertices=modes.get(_OUTPUT_VERTICES, 0),
            invocations=modes.get(_INVOCATIONS, 1),
            texel_offsets=frozenset(offset for gathers, offset in offsets if not gathers),
            gather_offsets=frozenset(offset for gathers, offset in offsets if gathers),
            private_bytes=_private_bytes(module),
            instructions=_inlined_length(module),
        )


def _varyings(found: list[Port], built_ins: Counter[int]) -> Varyings:
    locations = components = 0
    for port in found:
        sizes = [count * max(width // 32, 1) for _, width, count in slots_of(port.module, port.type)]
        locations = max(locations, port.location + sum(2 if size > 4 else 1 for size in sizes))
        components += sum(sizes)
    of_a_vertex = BuiltIn.POSITION, BuiltIn.POINT_SIZE, _CLIP_DISTANCE, _CULL_DISTANCE
    return Varyings(locations, components, sum(built_ins[each] for each in of_a_vertex))


def _built_ins(module: Module, storage: int) -> Iterator[tuple[int, int]]:
    """Each built-in that the code touches, with its number of components."""
    arrayed = module.info.arrayed_inputs if storage == StorageClass.INPUT else module.info.arrayed_outputs
    for variable in module.variables(storage):
        type_ = module.pointee(variable)
        depth = int(arrayed and type_.op == Op.TYPE_ARRAY)
        type_ = module.element(type_) if depth else type_
        if (builtin := module.number(variable, Decoration.BUILT_IN)) is not None:
            yield builtin, packed_size(module, type_, {}) // 4
        elif module.number(type_.result, Decoration.BUILT_IN, 0) is not None:
            chains = (i.args[3 + depth :] for i in module.code() if i.op in Op.CHAINS and i.args[2] == variable)
            for member in {module.constant(chain[0]) for chain in chains if chain}:
                if (builtin := module.number(type_.result, Decoration.BUILT_IN, member)) is not None:
                    yield builtin, packed_size(module, module.globals[type_.args[1 + member]], {}) // 4


def _offsets(module: Module, i: Instruction) -> Iterator[int]:
    mask, *operands = i.args[_OFFSET_OPERANDS[i.op] :] or [0]
    if mask & (_CONST_OFFSET | _OFFSET | _CONST_OFFSETS):
        yield from _integers(module, operands[bool(mask & _BIAS) + bool(mask & _LOD) + 2 * bool(mask & _GRAD)])


def _integers(module: Module, id_: int) -> Iterator[int]:
    """The signed numbers in a constant. A computed value has none."""
    constant = module.globals.get(id_)
    if constant and constant.op in (Op.CONSTANT_COMPOSITE, Op.SPEC_CONSTANT_COMPOSITE):
        for part in constant.args[2:]:
            yield from _integers(module, part)
    elif constant and constant.op in (Op.CONSTANT, Op.SPEC_CONSTANT):
        yield (constant.args[2] ^ 1 << 31) - (1 << 31)


def _private_bytes(module: Module) -> int:
    """Compilers copy a constant table into a variable wherever it is indexed, and drivers keep only one."""
    bases: dict[int, int] = {}
    stored: defaultdict[int, set[int | None]] = defaultdict(set)  # into each variable: constants, or None
    for i in module.code():
        if i.op in Op.CHAINS:
            bases[i.args[1]] = bases.get(i.args[2], i.args[2])
        elif i.op == Op.STORE:
            is_whole_constant = i.args[0] not in bases and i.args[1] in module.globals
            stored[bases.get(i.args[0], i.args[0])].add(i.args[1] if is_whole_constant else None)
    tables = {variable: values.pop() for variable, values in stored.items() if len(values) == 1}
    sizes: dict[int, int] = {}
    held: dict[int, int] = {}
    for i in (*module.globals.values(), *module.code()):
        if i.op == Op.VARIABLE and i.args[2] in (StorageClass.PRIVATE, StorageClass.FUNCTION):
            type_ = module.globals[module.globals[i.args[0]].args[2]]
            if type_.op in (Op.TYPE_ARRAY, Op.TYPE_STRUCT):
                held[tables.get(i.args[1]) or i.args[1]] = _bytes(module, type_, sizes)
    return sum(held.values())


def _bytes(module: Module, type_: Instruction, sizes: dict[int, int]) -> int:
    """A variable may hold textures, which take no room, or have a length that only the driver works out."""
    if type_.result not in sizes:
        if type_.op == Op.TYPE_STRUCT:
            size = sum(_bytes(module, module.globals[member], sizes) for member in type_.args[1:])
        elif type_.op == Op.TYPE_ARRAY:
            length = next(_integers(module, type_.args[2]), 1) % 2**32
            size = length * _bytes(module, module.element(type_), sizes)
        else:
            size = packed_size(module, type_, {}) if Op.TYPE_BOOL <= type_.op <= Op.TYPE_MATRIX else 0
        sizes[type_.result] = size
    return sizes[type_.result]


def _inlined_length(module: Module) -> int:
    """Recursion, which Vulkan forbids, raises a ValueError."""
    calls = {id_: [i.args[2] for i in body if i.op == Op.FUNCTION_CALL] for id_, body in module.functions.items()}
    lengths: dict[int, int] = {}
    for function in TopologicalSorter(calls).static_order():
        lengths[function] = len(module.functions[function]) + sum(lengths[callee] for callee in calls[function])
    return lengths[module.main]
