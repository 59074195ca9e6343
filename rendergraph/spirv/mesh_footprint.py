"""How much a task or mesh stage takes of the things that devices limit for those stages alone."""

from functools import lru_cache

from rendergraph.core.records import record
from rendergraph.core.rounding import ceil_div, round_up
from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.interface import Code
from rendergraph.spirv.link import group_size
from rendergraph.spirv.mesh_outputs import is_per_primitive, stores_to
from rendergraph.spirv.module import Instruction, Module, reading
from rendergraph.spirv.spec import BuiltIn, Mode, Op, StorageClass
from rendergraph.spirv.varyings import ports, slots_of

_EMIT_TASKS = 5294
_OF_A_PRIMITIVE = BuiltIn.PRIMITIVE_ID, BuiltIn.LAYER, 10, 5299  # and the viewport's index, and the flag that culls it


@record
class MeshFootprint:
    group_size: tuple[int, int, int]
    shared_bytes: int
    payload_bytes: int
    vertices: int
    primitives: int
    vertex_locations: int  # without the built-in outputs
    primitive_locations: int
    primitive_built_ins: int
    sets_layer: bool
    emitted: tuple[tuple[int, ...], ...]  # each count of mesh groups that it asks for, with 1 for what is computed


@lru_cache(maxsize=256)
def mesh_footprint_of(code: Code, label: str) -> MeshFootprint:
    with reading(label):
        module = Module(code.spirv, code.stage, code.entry)
        modes, locations = {mode.args[1]: mode.args[-1] for mode in module.modes}, [0, 0]
        for port in ports(module, StorageClass.OUTPUT, Declarations()):
            slots = slots_of(module, port.type)
            locations[is_per_primitive(module, port.variable)] += sum(ceil_div(w * n, 128) for _, w, n in slots)
        counts = (i.args[:3] for i in module.code() if i.op == _EMIT_TASKS)
        return MeshFootprint(
            group_size(module),
            _bytes_in(module, StorageClass.WORKGROUP),
            _bytes_in(module, StorageClass.TASK_PAYLOAD),
            modes.get(Mode.OUTPUT_VERTICES, 0),
            modes.get(Mode.OUTPUT_PRIMITIVES, 0),
            locations[False],
            locations[True],
            sum(bool(stores_to(module, builtin)) for builtin in _OF_A_PRIMITIVE),
            bool(stores_to(module, BuiltIn.LAYER)),
            tuple(tuple(_known(module, count) for count in each) for each in counts),
        )


def _known(module: Module, id_: int) -> int:
    constant = module.globals.get(id_)
    return constant.args[2] if constant and constant.op == Op.CONSTANT else 1


def _bytes_in(module: Module, storage: int) -> int:
    return _laid_out(module, [module.pointee(variable) for variable in module.variables(storage)])[0]


def _laid_out(module: Module, members: list[Instruction]) -> tuple[int, int]:
    """The end and the alignment of members in std430, which is the most padding that a driver may add."""
    end, widest = 0, 1
    for type_ in members:
        if type_.op == Op.TYPE_STRUCT:
            size, alignment = _laid_out(module, [module.globals[member] for member in type_.args[1:]])
            size = round_up(size, alignment)
        elif type_.op in (Op.TYPE_ARRAY, Op.TYPE_MATRIX):
            size, alignment = _laid_out(module, [module.element(type_)])
            count = module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else type_.args[2]
            size = count * round_up(size, alignment)
        elif type_.op == Op.TYPE_VECTOR:
            scalar, _ = _laid_out(module, [module.element(type_)])
            size, alignment = scalar * type_.args[2], scalar * round_up(type_.args[2], 2)
        else:
            size = alignment = 4 if type_.op == Op.TYPE_BOOL else type_.args[1] // 8
        end, widest = round_up(end, alignment) + size, max(widest, alignment)
    return end, widest
