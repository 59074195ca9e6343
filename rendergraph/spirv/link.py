"""From compiled stages to a `Program`, and from a `Program` to the code of one pipeline."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from rendergraph.spirv import patches, varyings
from rendergraph.spirv.attributes import colour_outputs, vertex_inputs
from rendergraph.spirv.block_values import mend_constructors, mend_mixed_types
from rendergraph.spirv.bounds import guard_indices
from rendergraph.spirv.checks import check_structure, refuse_chosen_resources, validate
from rendergraph.spirv.constants import freeze_constants
from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.hlsl.arithmetic import correct_arithmetic
from rendergraph.spirv.hlsl.stage_io import mend_matrix_varyings, write_own_control_point
from rendergraph.spirv.interface import Code, Constants, Program, Variable
from rendergraph.spirv.layout import packed_size
from rendergraph.spirv.loose_block import initial_values, with_initial_values
from rendergraph.spirv.mesh_stages import connect_mesh_stages, patch_mesh_stage
from rendergraph.spirv.module import Module, UnsupportedError, reading
from rendergraph.spirv.multiview import view_index_from_semantic
from rendergraph.spirv.nonuniform import mark_computed_indices
from rendergraph.spirv.opengl import from_opengl, zero_unwritten_outputs
from rendergraph.spirv.packing import order_matrices, pack_structured_buffers, separate_members
from rendergraph.spirv.points import coordinate_from_semantic, default_size, size_from_semantic
from rendergraph.spirv.primitives import connect_primitives
from rendergraph.spirv.rays import guard_rays
from rendergraph.spirv.references import separate_references
from rendergraph.spirv.residency import always_resident
from rendergraph.spirv.resources import assign_bindings, find_resources
from rendergraph.spirv.rows import widen_1d_images
from rendergraph.spirv.spec import BuiltIn, Decoration, Mode, Op, StorageClass
from rendergraph.spirv.storage_formats import pass_formats_to_functions, set_formats
from rendergraph.spirv.subpasses import fetch_subpass_inputs
from rendergraph.spirv.unsized import restore_unsized


@dataclass(frozen=True)
class CompiledStage:
    """One stage as the compiler left it."""

    code: Code
    declarations: Declarations
    constants: Constants = ()


def link(
    parts: Sequence[CompiledStage], label: str, files: frozenset[Path], *, builtin_triangle: bool = False
) -> Program:
    """`parts` are in the pipeline's order."""
    with reading(label):
        modules = [_read(part) for part in parts]
        initial = initial_values(modules)
        stages = [(_patch(module, part), part.declarations) for module, part in zip(modules, parts, strict=True)]
        resources = assign_bindings([found for stage in stages for found in find_resources(*stage)])
        resources = tuple(with_initial_values(resource, initial) for resource in resources)
        inputs, outputs = ((), ()) if modules[0].info.pipeline == "ray" else _connect(stages, builtin_triangle)
        guard_rays(modules)
        takes = connect_primitives(modules)
        for module in modules:
            patches.strip_reflection(module)
        codes = tuple(Code(module.stage, module.entry, module.to_bytes()) for module in modules)
        for part, code in zip(parts, codes, strict=True):
            if part.declarations.precompiled:
                validate(code.spirv, label)
        declared = frozenset().union(
            *(declarations.names for _, declarations in stages[builtin_triangle:]),
            *(resource.keys for resource in resources),
            *(resource.element.keys for resource in resources if resource.element),
            *(leaf.path for resource in resources if resource.block for leaf in resource.block.leaves),
        ) - {""}
        facts = [
            label,
            sorted(declared),
            sorted(files),
            [(r.keys, r.shape, r.state) for r in resources],
            inputs,
            builtin_triangle,
            initial,
        ]
        last = modules[-1]
        return Program(
            digest=hashlib.sha256(b"".join(code.spirv for code in codes) + ascii(facts).encode()).hexdigest()[:32],
            label=label,
            stages=codes,
            resources=resources,
            inputs=inputs,
            outputs=outputs,
            declared=declared,
            files=files,
            capabilities=frozenset().union(*(module.capabilities for module in modules)),
            group_size=group_size(last) if last.stage == "compute" else (1, 1, 1),
            shared_bytes=sum(packed_size(last, last.pointee(v), {}) for v in last.variables(StorageClass.WORKGROUP)),
            discards=any(i.op in Op.DISCARDS for i in last.code()) or patches.writes_output(last, BuiltIn.SAMPLE_MASK),
            builtin_triangle=builtin_triangle,
            numbers_vertices=_numbers_vertices(modules[0]),
            takes=takes,
        )


def _numbers_vertices(module: Module) -> bool:
    built_ins = {module.number(each, Decoration.BUILT_IN) for each in module.variables(StorageClass.INPUT)}
    return not built_ins.isdisjoint((BuiltIn.VERTEX_INDEX, BuiltIn.BASE_VERTEX))


def specialise(program: Program, image_formats: Mapping[int, int], points: bool) -> tuple[Code, ...]:
    """The stages, with SPIR-V image formats set by binding and, for drawing points, a point size."""
    if not image_formats and not points:
        return program.stages
    with reading(program.label):
        modules = [Module(code.spirv, code.stage, code.entry) for code in program.stages]
        for module in modules:
            set_formats(module, image_formats)
        before_raster = [module for module in modules if module.info.positions]
        if points and before_raster:
            default_size(before_raster[-1])
        return tuple(Code(module.stage, module.entry, module.to_bytes()) for module in modules)


def _read(part: CompiledStage) -> Module:
    module = Module(part.code.spirv, part.code.stage, part.code.entry)
    mend_constructors(module)
    check_structure(module)
    freeze_constants(module, part.constants)
    return module


def _patch_hlsl(module: Module, declarations: Declarations) -> None:
    if not declarations.precompiled:
        patches.direct3d_position(module)
        pack_structured_buffers(module)
        correct_arithmetic(module, declarations)
    mend_matrix_varyings(module)
    if module.stage == "tess_control":
        write_own_control_point(module)


def _patch(module: Module, part: CompiledStage) -> Module:
    zero_unwritten_outputs(module)
    patches.prune(module)
    mend_mixed_types(module)
    from_opengl(module)
    refuse_chosen_resources(module)
    restore_unsized(module, part.declarations.unsized)
    patches.push_constants_to_uniforms(module)
    separate_references(module)
    if module.like_hlsl:
        _patch_hlsl(module, part.declarations)
    if module.stage == "mesh":
        patch_mesh_stage(module)
    always_resident(module)
    fetch_subpass_inputs(module)
    widen_1d_images(module)
    guard_indices(module)
    if part.declarations.nonuniform:
        mark_computed_indices(module)
    order_matrices(module)
    separate_members(module)
    pass_formats_to_functions(module)
    return module


def _connect(
    stages: list[tuple[Module, Declarations]], builtin_triangle: bool
) -> tuple[tuple[Variable, ...], tuple[Variable, ...]]:
    """Link each stage to the next, and return the vertex inputs and the colour outputs."""

    def ports(stage: tuple[Module, Declarations], storage: int) -> list[varyings.Port]:
        return varyings.ports(stage[0], storage, stage[1])

    for stage in stages:
        view_index_from_semantic(ports(stage, StorageClass.INPUT))
    fragment = stages[-1] if stages[-1][0].stage == "fragment" else None
    rasterised = stages[-2 if fragment else -1]
    is_mesh = rasterised[0].info.meshes
    if not is_mesh:
        size_from_semantic(ports(rasterised, StorageClass.OUTPUT))
    if fragment:
        coordinate_from_semantic(ports(fragment, StorageClass.INPUT))
    for before, after in pairwise(stages):
        if builtin_triangle and before is stages[0]:
            varyings.connect_triangle(ports(before, StorageClass.OUTPUT), ports(after, StorageClass.INPUT))
        else:
            varyings.connect(ports(before, StorageClass.OUTPUT), ports(after, StorageClass.INPUT), before[0].stage)
    if is_mesh:
        read = ports(fragment, StorageClass.INPUT) if fragment else []
        connect_mesh_stages([module for module, _ in stages], ports(rasterised, StorageClass.OUTPUT), read)
    inputs = vertex_inputs(ports(stages[0], StorageClass.INPUT))
    if not fragment:
        varyings.connect(ports(rasterised, StorageClass.OUTPUT), [], rasterised[0].stage)
        return inputs, ()
    if not patches.writes_output(rasterised[0], BuiltIn.POSITION):
        raise UnsupportedError(f"the {rasterised[0].stage} stage never writes SV_Position or gl_Position.")
    return inputs, colour_outputs(ports(fragment, StorageClass.OUTPUT))


def group_size(module: Module) -> tuple[int, int, int]:
    size: list[int] = []
    for mode in module.modes:
        if mode.args[1] == Mode.LOCAL_SIZE:
            size = mode.args[2:]
    for id_, constant in module.globals.items():
        if module.number(id_, Decoration.BUILT_IN) == BuiltIn.WORKGROUP_SIZE:
            size = [module.constant(component) for component in constant.args[2:]]
    if len(size) != 3 or 0 in size:
        raise UnsupportedError("it has no workgroup size. Add [numthreads(64, 1, 1)] or layout(local_size_x = 64) in.")
    return size[0], size[1], size[2]
