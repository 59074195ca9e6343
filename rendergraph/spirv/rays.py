"""Shaders that trace rays. What Vulkan leaves undefined, and a driver may hang on, is refused or made harmless."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.interface import Program
from rendergraph.spirv.module import Instruction, Module, UnsupportedError, reading
from rendergraph.spirv.spec import Op
from rendergraph.spirv.units import Job

_TRACE, _CALL, _START_QUERY = 4445, 4446, 4473
_OFFSET, _MISS = 3, 5  # operands of a trace
_MASK_AND_RAY = {_TRACE: (2, 6), _START_QUERY: (3, 4)}  # where they are; the ray is origin, near, direction, far
_DOT, _AND, _UNSIGNED_LESS, _LESS_EQUAL = 148, 167, 176, 188
_HIT_TABLE = re.compile(r"rg_(corners|values)_for_(\w+?)_of_(\w+)")


def traces_rays(job: Job) -> bool:
    """Then HLSL needs Slang, since glslc has no rays for it."""
    has_stage = any(STAGES[entry.stage].pipeline == "ray" for entry in job.entries)
    return has_stage or any("RaytracingAccelerationStructure" in text for text in job.bundle.files.values())


class HitTable(NamedTuple):
    """A buffer that the macro RG_ATTRIBUTE declares."""

    part: str
    attribute: str
    structure: str


def hit_table(keys: Sequence[str]) -> HitTable | None:
    return next((HitTable(*found.groups()) for key in keys if (found := _HIT_TABLE.fullmatch(key))), None)


def guard_rays(modules: Sequence[Module]) -> None:
    """A ray with a NaN in it hits nothing, and no index leads out of the binding table."""
    counts = Counter(module.stage for module in modules)
    for module in modules:
        for body in module.functions.values():
            if any(i.op in (_TRACE, _CALL, _START_QUERY) for i in body):
                emit = Emitter(module)
                for i in body:
                    if i.op == _TRACE:  # the table has an empty record after the last miss shader
                        i.args[_MISS] = _at_most(emit, i.args[_MISS], counts["miss"], counts["miss"] or 1, "miss")
                    elif i.op == _CALL:
                        i.args[0] = _at_most(emit, i.args[0], counts["callable"] - 1, counts["callable"], "callable")
                    if i.op in _MASK_AND_RAY:
                        _make_sound(emit, i)
                    emit.code.append(i)
                body[:] = emit.code


def _known(module: Module, id_: int) -> int | None:
    constant = module.globals.get(id_)
    return constant.args[2] if constant and constant.op == Op.CONSTANT else None


def _at_most(emit: Emitter, index: int, last: int, count: int, kind: str) -> int:
    known = _known(emit.module, index)
    if (known or 0) >= count:
        which = f"a {kind} shader" if known is None else f"{kind} shader {known}, counting from 0"
        raise UnsupportedError(f"the {emit.module.stage} stage asks for {which}. Add it to RayPipeline({kind}=[...]).")
    if known is not None:
        return index
    unsigned, boolean = emit.module.declare_type(Op.TYPE_INT, 32, 0), emit.module.declare_type(Op.TYPE_BOOL)
    index, limit = _unsigned(emit, index), emit.constant(Op.CONSTANT, unsigned, last)
    return emit.value(Op.SELECT, unsigned, emit.value(_UNSIGNED_LESS, boolean, index, limit), index, limit)


def _unsigned(emit: Emitter, integer: int) -> int:
    """Unlike a cast, a sum takes either kind of integer."""
    unsigned = emit.module.declare_type(Op.TYPE_INT, 32, 0)
    return emit.value(Op.I_ADD, unsigned, integer, emit.constant(Op.CONSTANT, unsigned, 0))


def _make_sound(emit: Emitter, i: Instruction) -> None:
    """Vulkan wants a finite origin and direction, and 0 <= near <= far. Any other ray gets a mask of 0."""
    declare, (mask, at) = emit.module.declare_type, _MASK_AND_RAY[i.op]
    real, boolean, unsigned = declare(Op.TYPE_FLOAT, 32), declare(Op.TYPE_BOOL), declare(Op.TYPE_INT, 32, 0)
    vector, zero, one = declare(Op.TYPE_VECTOR, real, 3), emit.real(0), emit.real(1)
    origin, near, direction, far = i.args[at : at + 4]
    near = emit.value(Op.SELECT, real, emit.value(Op.F_ORD_LESS_THAN, boolean, near, zero), zero, near)
    distance, length = (emit.value(_DOT, real, each, each) for each in (origin, direction))
    sound = emit.value(Op.F_ORD_LESS_THAN, boolean, emit.value(Op.F_ADD, real, distance, length), emit.real(1e38))
    for test in ((_LESS_EQUAL, near, far), (Op.F_ORD_LESS_THAN, zero, length)):
        sound = emit.value(_AND, boolean, sound, emit.value(test[0], boolean, *test[1:]))
    each_axis = emit.value(Op.COMPOSITE_CONSTRUCT, declare(Op.TYPE_VECTOR, boolean, 3), sound, sound, sound)
    ones = emit.constant(Op.CONSTANT_COMPOSITE, vector, one, one, one)
    i.args[at : at + 4] = (
        emit.value(Op.SELECT, vector, each_axis, origin, ones),
        emit.value(Op.SELECT, real, sound, near, zero),
        emit.value(Op.SELECT, vector, each_axis, direction, ones),
        emit.value(Op.SELECT, real, sound, far, zero),
    )
    nothing = emit.constant(Op.CONSTANT, unsigned, 0)
    i.args[mask] = emit.value(Op.SELECT, unsigned, sound, _unsigned(emit, i.args[mask]), nothing)


class Tracing(NamedTuple):
    nested: bool  # a hit or miss shader traces too
    offsets: frozenset[int]  # what rays add to an object's hit group, where that is a constant


@lru_cache(256)
def tracing_of(program: Program) -> Tracing:
    with reading(program.label):
        modules = [Module(code.spirv, code.stage, code.entry) for code in program.stages]
        traces = [(module, i) for module in modules for i in module.code() if i.op == _TRACE]
        offsets = (_known(module, i.args[_OFFSET]) for module, i in traces)
        nested = any(module.stage != "ray_generation" for module, _ in traces)
        return Tracing(nested, frozenset(offset & 15 for offset in offsets if offset is not None))


def target_of(job: Job, stage: Stage) -> str:
    """The version of Vulkan to compile for. GLSL's ray and mesh extensions need 1.2 in whichever stage."""
    asks = any("GL_EXT_ray_" in text or "GL_EXT_mesh_shader" in text for text in job.bundle.files.values())
    return max(STAGES[stage].target, "1.2" if asks else "")
