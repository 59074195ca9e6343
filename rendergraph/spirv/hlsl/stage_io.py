"""Corrections to the inputs and outputs of compiled HLSL and Slang."""

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import rewrite_code
from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.spec import BuiltIn, Decoration, Op, StorageClass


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
