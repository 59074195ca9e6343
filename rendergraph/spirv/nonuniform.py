"""Arrays of textures, samplers and blocks whose index may differ between the invocations of one draw."""

from collections.abc import Iterator, Sequence, Set
from graphlib import TopologicalSorter

from rendergraph.spirv.bounds import DESCRIPTORS
from rendergraph.spirv.image_code import DIM, DIM_BUFFER, SAMPLED, carried, image_type
from rendergraph.spirv.interface import Code, Program
from rendergraph.spirv.layout import is_storage
from rendergraph.spirv.module import Instruction, Module, reading
from rendergraph.spirv.patches import require_extension
from rendergraph.spirv.spec import Op

_DECORATION = 5300
_NON_UNIFORM, _SAMPLED_ARRAYS, _STORAGE_ARRAYS = 5301, 5307, 5309
_UNIFORM_BLOCKS, _STORAGE_BLOCKS, _TEXEL_ARRAYS = 5306, 5308, (5311, 5312)
NON_UNIFORM_CAPABILITIES = frozenset({_NON_UNIFORM, *range(_UNIFORM_BLOCKS, _STORAGE_ARRAYS + 1), *_TEXEL_ARRAYS})
STORED_CAPABILITIES = frozenset({_STORAGE_ARRAYS, _TEXEL_ARRAYS[1]})


def has_arrays(program: Program) -> bool:
    return any(resource.count != 1 or resource.element for resource in program.resources)


def with_marked_indices(program: Program, codes: Sequence[Code], available: Set[int]) -> tuple[Code, ...]:
    """Few shaders say which indices vary, so on a device that can tell, all that are computed are taken to."""
    if not (available and has_arrays(program)):
        return tuple(codes)
    with reading(program.label):
        modules = [Module(code.spirv, code.stage, code.entry) for code in codes]
        for module in modules:
            mark_computed_indices(module, available)
        return tuple(Code(module.stage, module.entry, module.to_bytes()) for module in modules)


def mark_computed_indices(module: Module, available: Set[int] = NON_UNIFORM_CAPABILITIES) -> None:
    """Unless it is told otherwise, a driver may take one invocation's index for all. `available` are capabilities."""
    arrays = {v for v in module.variables(*DESCRIPTORS) if module.pointee(v).op in Op.ARRAYS}
    varying: set[int] = set()
    for i in _callers_first(module):
        if i.op == Op.FUNCTION_CALL:
            parameters = module.functions[i.args[2]][1:]
            varying |= {p.args[1] for p, argument in zip(parameters, i.args[3:], strict=False) if argument in varying}
        elif i.op in Op.CHAINS and i.args[2] in arrays and i.args[3] not in module.globals:
            needed = {_NON_UNIFORM, capability_for(module, module.element(module.pointee(i.args[2])), i.args[2])}
            if needed <= available:
                varying.add(i.args[1])
                for capability in sorted(needed):
                    module.require(capability)
        elif not varying.isdisjoint(carried(i)):
            varying.add(i.args[1])
    for id_ in varying:
        module.decorate(id_, _DECORATION)
    if varying:
        require_extension(module, "SPV_EXT_descriptor_indexing")


def drop_marks(module: Module, available: Set[int]) -> None:
    """Once its indices are constants, a module need not ask for what is not `available`. Storage blocks keep theirs."""
    module.release(*NON_UNIFORM_CAPABILITIES - {_STORAGE_BLOCKS} - available)
    for id_ in () if _NON_UNIFORM in available else list(module.decorations):
        module.undecorate(id_, _DECORATION)


def _callers_first(module: Module) -> Iterator[Instruction]:
    calls = {id_: {i.args[2] for i in body if i.op == Op.FUNCTION_CALL} for id_, body in module.functions.items()}
    for function in reversed(list(TopologicalSorter(calls).static_order())):
        yield from module.functions[function]


def capability_for(module: Module, element: Instruction, array: int) -> int:
    """What lets the index vary into `array`, a variable or a parameter whose elements are of that type."""
    if element.op == Op.TYPE_STRUCT:
        return _STORAGE_BLOCKS if is_storage(module, array) else _UNIFORM_BLOCKS
    image = image_type(module, element)
    is_stored = bool(image and image.args[SAMPLED] == 2)
    if image and image.args[DIM] == DIM_BUFFER:
        return _TEXEL_ARRAYS[is_stored]
    return _STORAGE_ARRAYS if is_stored else _SAMPLED_ARRAYS
