"""Keeping damaged SPIR-V away from the driver, which trusts what it is given."""

import hashlib
import os
import shutil

from rendergraph.core.errors import ShaderError
from rendergraph.spirv import cache, process
from rendergraph.spirv.image_code import value_types
from rendergraph.spirv.module import Module, UnsupportedError
from rendergraph.spirv.spec import Op, StorageClass

# Which operands of a declaration refer to earlier ones.
_REFERENCES = {
    **dict.fromkeys((Op.TYPE_VECTOR, Op.TYPE_MATRIX, Op.TYPE_IMAGE), slice(1, 2)),
    **dict.fromkeys((Op.TYPE_SAMPLED_IMAGE, Op.TYPE_STRUCT, Op.TYPE_FUNCTION, *Op.ARRAYS), slice(1, None)),
    **dict.fromkeys((Op.CONSTANT, Op.SPEC_CONSTANT, Op.VARIABLE), slice(0, 1)),
    **dict.fromkeys((Op.TYPE_POINTER, Op.CONSTANT_COMPOSITE, Op.SPEC_CONSTANT_COMPOSITE), slice(2, None)),
}


def check_structure(module: Module) -> None:
    """Raise ValueError unless ids are in range, types are free of cycles, and blocks of code are closed."""
    if sum(i.op == Op.MEMORY_MODEL for i in module.preamble) != 1:
        raise ValueError("it needs one memory model")
    earlier: set[int] = set()
    ahead = {i.args[0] for i in module.forward}
    if any(
        (i.op, i.args[1]) != (Op.TYPE_POINTER, StorageClass.PHYSICAL) for i in map(module.globals.__getitem__, ahead)
    ):
        raise ValueError("something other than a buffer reference is declared ahead")
    for id_, i in module.globals.items():
        known = earlier | ahead if ahead else earlier
        if not 0 < id_ < module.bound or not known.issuperset(i.args[_REFERENCES.get(i.op, slice(0))]):
            raise ValueError(f"%{id_} is out of range or refers to something undeclared")
        if i.op in (Op.TYPE_INT, Op.TYPE_FLOAT) and i.args[1] not in (8, 16, 32, 64):
            raise ValueError(f"%{id_} has {i.args[1]} bits")
        if i.op in (Op.TYPE_VECTOR, Op.TYPE_MATRIX) and not 2 <= i.args[2] <= 4:
            raise ValueError(f"%{id_} has {i.args[2]} components")
        earlier.add(id_)
    for body in module.functions.values():
        is_open = False
        for i in body:
            if not all(0 < id_ < module.bound for id_ in i.ids()):
                raise ValueError(f"an operand of opcode {i.op} is out of range")
            if is_open == (i.op in (Op.FUNCTION, Op.FUNCTION_PARAMETER, Op.LABEL, Op.FUNCTION_END)):
                raise ValueError(f"opcode {i.op} is out of place")
            is_open = i.op == Op.LABEL or (is_open and i.op not in Op.TERMINATORS)


def refuse_chosen_resources(module: Module) -> None:
    """HLSL's compilers let a branch or a local array choose among resources. Vulkan does not, and drivers crash."""
    types = value_types(module)
    for i in module.code():
        if i.op in (Op.PHI, Op.SELECT, Op.STORE):
            type_ = module.innermost(types[i.args[1]])
            is_block = type_.op == Op.TYPE_POINTER and type_.args[1] == StorageClass.UNIFORM
            if is_block or type_.op in (Op.TYPE_IMAGE, Op.TYPE_SAMPLER, Op.TYPE_SAMPLED_IMAGE):
                raise UnsupportedError(
                    f"the {module.stage} stage chooses a texture, sampler or buffer as it runs, through a variable or "
                    "a function's result. Use the resource in each branch, or declare an array of them and index it."
                )


def validate(spirv: bytes, label: str) -> None:
    """Raise if `spirv-val` is installed and objects."""
    program = shutil.which("spirv-val")
    passed = f"valid-{hashlib.sha256(spirv).hexdigest()[:32]}"
    if program is None or cache.load(passed) is not None:
        return
    with process.scratch_folder() as folder:
        (folder / "module.spv").write_bytes(spirv)
        flags = ["--target-env", "vulkan1.3", "--scalar-block-layout", "module.spv"]
        done = process.run([os.path.abspath(program), *flags], folder, label)
    if done.returncode:
        raise ShaderError(f"{label} is not valid SPIR-V for Vulkan 1.3: {done.stderr.strip()[:2000]}")
    cache.store(passed, b"")
