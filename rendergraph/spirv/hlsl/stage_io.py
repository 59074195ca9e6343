"""Corrections to the inputs and outputs of compiled HLSL and Slang."""

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import rewrite_code
from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.patches import retype
from rendergraph.spirv.spec import BuiltIn, Decoration, Op, StorageClass
from rendergraph.spirv.varyings import is_per_vertex


def write_own_control_point(module: Module) -> None:
    """glslang stores the parts of a nested struct or an array in the control point that has the member's number."""
    outputs = {v for v in module.variables(StorageClass.OUTPUT) if module.name(v).startswith("@entryPointOutput")}
    inputs = module.variables(StorageClass.INPUT)
    own = next((v for v in inputs if module.number(v, Decoration.BUILT_IN) == BuiltIn.INVOCATION_ID), None)

    def edit(out: Emitter, i: Instruction) -> None:
        if own and i.op in Op.CHAINS and i.args[2] in outputs and i.args[3] in module.globals:
            i.args[3] = out.value(Op.LOAD, module.pointee(own).result, own)
        out.code.append(i)

    rewrite_code(module, edit)


def mend_matrix_varyings(module: Module) -> None:
    """Slang wraps a matrix in structs as if it were in a block, and a primitive's array of them too."""
    for variable in module.variables(StorageClass.INPUT, StorageClass.OUTPUT):
        is_input, type_ = module.globals[variable].args[2] == StorageClass.INPUT, module.pointee(variable)
        is_arrayed = module.info.arrayed_inputs if is_input else module.info.arrayed_outputs
        if is_arrayed and is_per_vertex(module, variable) and module.name(type_.result).startswith("_Array_"):
            _unwrap(module, variable)
        while type_.op == Op.TYPE_ARRAY or module.name(type_.result).startswith(("_Array_", "_MatrixStorage")):
            module.undecorate(type_.result, Decoration.OFFSET)
            type_ = module.element(type_)


def _unwrap(module: Module, variable: int) -> None:
    """Give the variable the type of its struct's only member."""
    array, aliases = module.element(module.pointee(variable)).result, dict[int, int]()

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op in Op.CHAINS and i.args[2] == variable:
            del i.args[3]
            if len(i.args) == 3:
                aliases[i.args[1]] = variable
                return
        elif i.op == Op.LOAD and i.args[2] == variable:
            i.op, i.args[2:] = Op.COMPOSITE_CONSTRUCT, [out.value(Op.LOAD, array, variable)]
        for at in i.id_positions():
            i.args[at] = aliases.get(i.args[at], i.args[at])
        out.code.append(i)

    retype(module, variable, array)
    rewrite_code(module, edit)
