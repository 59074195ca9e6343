"""From recipes to programs: which entries to take from which sources, and where their SPIR-V comes from."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from rendergraph.core.bundled import ROOT
from rendergraph.core.errors import ShaderError, quoted
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv import baked, process, shadertoy
from rendergraph.spirv.compilers import cached, compile_cached, demanded
from rendergraph.spirv.constants import refuse_unknown
from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.interface import Code, Program, Recipe, Source
from rendergraph.spirv.kept import kept
from rendergraph.spirv.link import CompiledStage, link
from rendergraph.spirv.module import Module, entry_points, reading
from rendergraph.spirv.sources import Bundle, gather, glsl_stage, label_of, read_bytes
from rendergraph.spirv.units import Entry, Job, Unit

TRIANGLE = Source(ROOT / "shaders" / "builtin" / "triangle.vert", None, "glsl")

_preloaded: dict[object, Mapping[Recipe, Program]] = {}


def preload(programs: Mapping[Recipe, Program]) -> AbstractContextManager[object]:
    """Make `build` return these, as in a worker that has neither the source files nor a compiler.

    That lasts for the life of the process or, in a `with` statement, until its end.
    """
    scope = ExitStack()
    _preloaded[scope] = dict(programs)
    scope.callback(_preloaded.pop, scope)
    return scope


def build(recipes: Sequence[Recipe]) -> list[Program]:
    """Compile, reflect and link. Every call reads the files again, so an edit gives a new program."""
    programs = {recipe: given[recipe] for given in list(_preloaded.values()) for recipe in recipes if recipe in given}
    jobs = {recipe: jobs_of(recipe) for recipe in dict.fromkeys(recipes) if recipe not in programs}
    distinct = {_variant(job): job for each in jobs.values() for job in each}
    units = dict(zip(distinct, _units(list(distinct.values())), strict=True))
    for recipe, each in jobs.items():
        programs[recipe] = _assemble(recipe, [(job, units[_variant(job)]) for job in each])
    return [programs[recipe] for recipe in recipes]


def _variant(job: Job) -> tuple[Source, tuple[Entry, ...]]:
    return replace(job.source, constants=()), job.entries


def jobs_of(recipe: Recipe) -> list[Job]:
    jobs = [_job(source, (_entry(source, stage),)) for stage, source in recipe.stages]
    vacant = [stage for stage in recipe.open_to if stage not in dict(recipe.stages)]
    if recipe.shared and (entries := _shared_entries(recipe.shared, vacant)):
        jobs.append(_job(recipe.shared, entries))
    return jobs


def _entry(source: Source, stage: Stage) -> Entry:
    if source.language == "shadertoy" and stage != "fragment":
        raise ShaderError(f"{label_of(source)}: Shadertoy's language makes a fragment shader, not a {stage} shader.")
    default = {"glsl": "main", "shadertoy": shadertoy.ENTRY, "spirv": None}.get(source.language, STAGES[stage].entry)
    return Entry(stage, source.entry or default)


def _shared_entries(source: Source, stages: list[Stage]) -> tuple[Entry, ...]:
    if source.language == "shadertoy":
        return (_entry(source, "fragment"),) if "fragment" in stages else ()
    if source.language == "glsl":
        stage = (glsl_stage(source.path) if source.path else None) or "fragment"
        if stage == "compute":
            raise ShaderError(f"{label_of(source)} is a compute shader. Run it with graph.compute_pass().")
        if STAGES[stage].pipeline == "ray":
            raise ShaderError(f"{label_of(source)} is a {stage} shader. Give it to a RayPipeline.")
        if (topology := STAGES[stage].topology) and not any(STAGES[each].topology == topology for each in stages):
            raise ShaderError(
                f'{label_of(source)} is a {stage} shader. Give it as {stage}=, with topology="{topology}".'
            )
        return (_entry(source, stage),) if stage in stages else ()
    return tuple(
        Entry(stage, source.entry)
        if stage == "fragment" and source.entry
        else Entry(stage, None if source.language == "spirv" else STAGES[stage].entry, required=False)
        for stage in stages
    )


def _job(source: Source, entries: tuple[Entry, ...]) -> Job:
    if source.language == "spirv":
        if source.path is None or source.defines:
            raise ShaderError(f"{label_of(source)}: SPIR-V must come from a file, and takes no defines.")
        return Job(source, entries, Bundle(label_of(source), paths=[source.path]))
    for name, value in source.defines:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name, re.ASCII) or re.search(r"[\n\r\0]|\\$", value):
            raise ShaderError(f"{label_of(source)}: the define {name!r} must be an identifier with a one-line value.")
    return Job(source, entries, gather(source))


def _units(jobs: list[Job]) -> list[Unit]:
    stored = [_stored(job) for job in jobs]
    missing = [job for job, unit in zip(jobs, stored, strict=True) if unit is None]
    compiled = iter(process.in_parallel(compile_cached, missing))
    units = [unit or next(compiled) for unit in stored]
    for job, unit in zip(jobs, units, strict=True):
        if not unit.declarations.precompiled:
            baked.note(job.source, unit)
    return units


def _stored(job: Job) -> Unit | None:
    """The job's result, if it is a SPIR-V file, baked or cached."""
    if job.source.path and job.source.language == "spirv":
        return _precompiled(job, read_bytes(job.source.path))
    unit = None if demanded(job) else baked.find(job)
    if unit and baked.misses_corrections(job, unit):
        with suppress(ShaderError):  # there may be no compiler
            return compile_cached(job)
    return unit or cached(job)


def _precompiled(job: Job, spirv: bytes) -> Unit:
    label = job.bundle.label
    with reading(label):
        available = entry_points(spirv)
    codes = []
    for stage, name, required in job.entries:
        names = [found for kind, found in available if kind == stage]
        name = name or (names[0] if len(names) == 1 else STAGES[stage].entry)
        if name in names:
            codes.append(Code(stage, name, spirv))
        elif required or names:
            raise ShaderError(
                f'{label} has no {stage} entry point "{name}". It has {quoted(names) or "none"}. '
                "Name one with Shader(..., entry=)."
            )
    if not codes:
        raise ShaderError(f"{label} has no entry point for the stages {quoted(e.stage for e in job.entries)}.")
    return Unit(tuple(codes), Declarations(precompiled=True))


def _assemble(recipe: Recipe, units: list[tuple[Job, Unit]]) -> Program:
    label = " + ".join(dict.fromkeys(job.bundle.label for job, _ in units))
    files = frozenset(path for job, _ in units for path in (*job.bundle.paths, *job.bundle.named) if path)
    for job, unit in (pair for pair in units if pair[0].source.constants):
        with reading(job.bundle.label):
            modules = [Module(code.spirv, code.stage, code.entry) for code in unit.codes]
            refuse_unknown(job.source.constants, modules, job.bundle.files.values())
    parts = [CompiledStage(c, unit.declarations, job.source.constants) for job, unit in units for c in unit.codes]
    if any(part.code.stage == "vertex" for part in parts):  # a file may hold both ways to draw
        parts = [part for part in parts if not STAGES[part.code.stage].meshes]
    present = {part.code.stage for part in parts}
    if "task" in present and "mesh" not in present:
        raise ShaderError(f"{label} has no mesh stage for its task stage. Add an ms_main, or pass Pipeline(mesh=...).")
    if "mesh" in present and "geometry" in present:
        raise ShaderError(f"{label} has a mesh stage, which no geometry stage can follow. Give it as mesh= too.")
    for info in (STAGES[stage] for stage in recipe.open_to if stage not in present):
        if info.topology:
            raise ShaderError(
                f'{label} has no {info.name} stage, which topology="{info.topology}" needs. '
                f"Add a {info.entry}, or pass Pipeline({info.name}=...)."
            )
    triangle = present.isdisjoint(("vertex", "mesh")) and all(STAGES[stage].pipeline == "graphics" for stage in present)
    if triangle:
        if not recipe.fullscreen:
            raise ShaderError(
                f"{label or 'The pipeline'} has no vertex stage. Add a vs_main, pass Pipeline(vertex=...), "
                "or use it in graph.fullscreen_pass()."
            )
        (unit,) = _units([_job(TRIANGLE, (_entry(TRIANGLE, "vertex"),))])
        parts.append(CompiledStage(unit.codes[0], unit.declarations))
    ordered = tuple(part for stage in STAGES for part in parts if part.code.stage == stage)
    return _link(ordered, label, files, triangle)


@lru_cache(maxsize=256)
def _link(parts: tuple[CompiledStage, ...], label: str, files: frozenset[Path], triangle: bool) -> Program:
    """Where the files lie is left out of what is kept, so that copies of a project share it."""
    if any(part.declarations.precompiled for part in parts):  # a validator may have been installed since
        return link(parts, label, files, builtin_triangle=triangle)
    subject = b"".join([ascii((label, triangle)).encode(), *(_described(part) for part in parts)])
    variant = ascii([part.constants for part in parts]).encode()
    program = kept(Program, subject, variant, lambda: link(parts, label, frozenset(), builtin_triangle=triangle))
    digest = hashlib.sha256(ascii((program.digest, sorted(files))).encode()).hexdigest()[:32]
    return replace(program, digest=digest, files=files)


def _described(part: CompiledStage) -> bytes:
    """The same in every process, as the order of a set is not."""
    facts = [sorted(each) if isinstance(each, frozenset) else each for each in vars(part.declarations).values()]
    return (
        json.dumps([part.code.stage, part.code.entry, len(part.code.spirv), facts], sort_keys=True).encode()
        + part.code.spirv
    )
