"""From recipes to programs: which entries to take from which sources, and where their SPIR-V comes from."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import get_args

from ..bundled import ROOT
from ..errors import ShaderError, quoted
from . import baked, cache
from .checks import validate
from .compilers import compile_cached
from .declarations import Declarations
from .interface import Code, Program, Recipe, Source, Stage
from .link import Part, link
from .module import entry_points, reading
from .sources import GLSL_STAGES, Bundle, gather, label_of, read_bytes
from .units import Entry, Job, Unit

TRIANGLE = Source(ROOT / "shaders" / "builtin" / "triangle.vert", None, "glsl")
_ENTRIES: dict[Stage, str] = {"vertex": "vs_main", "geometry": "gs_main", "fragment": "ps_main", "compute": "cs_main"}
_GRAPHICS: tuple[Stage, ...] = ("vertex", "geometry", "fragment")

_preloaded: dict[Recipe, Program] = {}


def preload(programs: Mapping[Recipe, Program]) -> None:
    """Make `build` return these, as in a worker that has neither the source files nor a compiler."""
    _preloaded.update(programs)


def build(recipes: Sequence[Recipe]) -> list[Program]:
    """Compile, reflect and link. Every call reads the files again, so an edit gives a new program."""
    jobs = {recipe: jobs_of(recipe) for recipe in dict.fromkeys(recipes) if recipe not in _preloaded}
    distinct = {job.key: job for each in jobs.values() for job in each}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        units = dict(zip(distinct, pool.map(_unit, distinct.values()), strict=True))
    built = {recipe: _assemble(recipe, [(job, units[job.key]) for job in each]) for recipe, each in jobs.items()}
    return [built.get(recipe) or _preloaded[recipe] for recipe in recipes]


def jobs_of(recipe: Recipe) -> list[Job]:
    own: dict[Stage, Source] = {stage: source for stage in get_args(Stage) if (source := getattr(recipe, stage))}
    jobs = [_job(source, (_entry(source, stage),)) for stage, source in own.items()]
    if recipe.shared and (entries := _shared_entries(recipe.shared, [s for s in _GRAPHICS if s not in own])):
        jobs.append(_job(recipe.shared, entries))
    return jobs


def _entry(source: Source, stage: Stage) -> Entry:
    default = {"glsl": "main", "spirv": None}.get(source.language, _ENTRIES[stage])
    return Entry(stage, source.entry or default)


def _shared_entries(source: Source, stages: list[Stage]) -> tuple[Entry, ...]:
    if source.language == "glsl":
        suffixes = source.path.suffixes[-2:] if source.path else []
        stage = next((GLSL_STAGES[s.lower()] for s in reversed(suffixes) if s.lower() in GLSL_STAGES), "fragment")
        if stage == "compute":
            raise ShaderError(f"{label_of(source)} is a compute shader. Run it with graph.compute_pass().")
        return (_entry(source, stage),) if stage in stages else ()
    return tuple(
        Entry(stage, source.entry)
        if stage == "fragment" and source.entry
        else Entry(stage, None if source.language == "spirv" else _ENTRIES[stage], required=False)
        for stage in stages
    )


def _job(source: Source, entries: tuple[Entry, ...]) -> Job:
    if source.language == "spirv":
        if source.path is None or source.defines:
            raise ShaderError(f"{label_of(source)}: SPIR-V must come from a file, and takes no defines.")
        digest = hashlib.sha256(read_bytes(source.path)).hexdigest()
        return Job(source, entries, Bundle(label_of(source), {"digest": digest}, [source.path]))
    for name, value in source.defines:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name, re.ASCII) or re.search(r"[\n\r\0]|\\$", value):
            raise ShaderError(f"{label_of(source)}: the define {name!r} must be an identifier with a one-line value.")
    return Job(source, entries, gather(source))


def _unit(job: Job) -> Unit:
    if job.source.path and job.source.language == "spirv":
        return _precompiled(job, read_bytes(job.source.path))
    use_baked = job.source == TRIANGLE or not os.environ.get("RENDERGRAPH_COMPILER")
    return (baked.load(baked.path_of(job)) if use_baked else None) or compile_cached(job)


def _precompiled(job: Job, spirv: bytes) -> Unit:
    label = job.bundle.label
    with reading(label):
        available = entry_points(spirv)
    marker = f"valid-{hashlib.sha256(spirv).hexdigest()[:32]}"
    if cache.load(marker) is None and validate(spirv, label):
        cache.store(marker, b"")
    codes = []
    for stage, name, required in job.entries:
        names = [found for kind, found in available if kind == stage]
        name = name or (names[0] if len(names) == 1 else _ENTRIES[stage])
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
    files = frozenset(path for job, _ in units for path in job.bundle.paths if path)
    parts = {code.stage: Part(code, unit.declarations) for _, unit in units for code in unit.codes}
    triangle = "vertex" not in parts and "compute" not in parts
    if triangle:
        if not recipe.fullscreen:
            raise ShaderError(
                f"{label or 'The pipeline'} has no vertex stage. Add a vs_main, pass Pipeline(vertex=...), "
                "or use it in graph.fullscreen_pass()."
            )
        unit = _unit(_job(TRIANGLE, (_entry(TRIANGLE, "vertex"),)))
        parts["vertex"] = Part(unit.codes[0], unit.declarations)
    return _link(tuple(parts[stage] for stage in _ENTRIES if stage in parts), label, files, builtin_triangle=triangle)


_link = lru_cache(maxsize=256)(link)
