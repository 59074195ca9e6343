"""Arrays of textures and samplers whose index may differ between the invocations of one draw."""

from collections.abc import Iterator, Sequence, Set
from graphlib import TopologicalSorter

from rendergraph.spirv.interface import Code, Program
from rendergraph.spirv.module import Instruction, Module, reading
from rendergraph.spirv.patches import require_extension
from rendergraph.spirv.spec import Op, StorageClass

_DECORATION = 5300
_NON_UNIFORM, _SAMPLED_ARRAYS, _STORAGE_ARRAYS = 5301, 5307, 5309
NON_UNIFORM_CAPABILITIES = frozenset({_NON_UNIFORM, _SAMPLED_ARRAYS, _STORAGE_ARRAYS})
_CARRIERS = {*Op.CHAINS, Op.LOAD, Op.COPY_OBJECT, Op.IMAGE, Op.SAMPLED_IMAGE, Op.IMAGE_TEXEL_POINTER}


def with_marked_indices(program: Program, codes: Sequence[Code], available: Set[int]) -> tuple[Code, ...]:
    """Few shaders say which indices vary, so on a device that can tell, all that are computed are taken to."""
    if not available or all(resource.count == 1 for resource in program.resources):
        return tuple(codes)
    with reading(program.label):
        modules = [Module(code.spirv, code.stage, code.entry) for code in codes]
        for module in modules:
            mark_computed_indices(module, available)
        return tuple(Code(module.stage, module.entry, module.to_bytes()) for module in modules)


def mark_computed_indices(module: Module, available: Set[int] = NON_UNIFORM_CAPABILITIES) -> None:
    """Unless it is told otherwise, a driver may take one invocation's index for all. `available` are capabilities."""
    arrays = {v for v in module.variables(StorageClass.UNIFORM_CONSTANT) if module.pointee(v).op in Op.ARRAYS}
    varying: set[int] = set()
    for i in _callers_first(module):
        if i.op == Op.FUNCTION_CALL:
            parameters = module.functions[i.args[2]][1:]
            varying |= {p.args[1] for p, argument in zip(parameters, i.args[3:], strict=False) if argument in varying}
        elif i.op in Op.CHAINS and i.args[2] in arrays and i.args[3] not in module.globals:
            element = module.element(module.pointee(i.args[2]))
            needed = {_NON_UNIFORM, _STORAGE_ARRAYS if element.args[6:7] == [2] else _SAMPLED_ARRAYS}
            if needed <= available:
                varying.add(i.args[1])
                for capability in sorted(needed):
                    module.require(capability)
        elif i.op in _CARRIERS and not varying.isdisjoint(i.args[2 : 3 + (i.op == Op.SAMPLED_IMAGE)]):
            varying.add(i.args[1])
    for id_ in varying:
        module.decorate(id_, _DECORATION)
    if varying:
        require_extension(module, "SPV_EXT_descriptor_indexing")


def _callers_first(module: Module) -> Iterator[Instruction]:
    calls = {id_: {i.args[2] for i in body if i.op == Op.FUNCTION_CALL} for id_, body in module.functions.items()}
    for function in reversed(list(TopologicalSorter(calls).static_order())):
        yield from module.functions[function]
