"""Choosing a compiler, running it over a job's entries, and keeping what it made."""

import hashlib
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from rendergraph.core.errors import ShaderError, missing_extra
from rendergraph.core.stages import Stage
from rendergraph.spirv import cache, dialect, opengl, process, shadertoy, slang
from rendergraph.spirv.constants import with_constant_groups
from rendergraph.spirv.counters import with_counters
from rendergraph.spirv.declarations import scan
from rendergraph.spirv.glslc import Glslc, NoHlslError
from rendergraph.spirv.hlsl.compiling import with_corrections
from rendergraph.spirv.hlsl.hull import around_hull_faults
from rendergraph.spirv.hlsl.samplers import find_states, without_states
from rendergraph.spirv.interface import Code
from rendergraph.spirv.mesh_stages import has_mesh_syntax
from rendergraph.spirv.rays import traces_rays
from rendergraph.spirv.units import Job, Unit

_REVISION = 12  # of what is done around a compiler. Raising it empties the cache, and leaves baked files valid.
_GET_GLSLC = "install glslc (apt install glslc, brew install shaderc, conda-forge's shaderc, or the Vulkan SDK)"


class Compiler(Protocol):
    """`folder` holds the job's bundle."""

    @property
    def identity(self) -> str:
        """Changes whenever the compiler does, and is found without running it."""

    def preprocess(self, job: Job, folder: Path) -> str: ...

    def compile(self, job: Job, folder: Path, stage: Stage, entry: str) -> bytes: ...


def demanded(job: Job) -> str:
    """The compiler that RENDERGRAPH_COMPILER names for HLSL, or ""."""
    name = os.environ.get("RENDERGRAPH_COMPILER", "")
    if name not in ("", "glslc", "slang"):
        raise ShaderError(f'RENDERGRAPH_COMPILER cannot be {name!r}. Valid: "glslc", "slang".')
    return name if job.source.language == "hlsl" else ""


def cached(job: Job) -> Unit | None:
    return Unit.from_bytes(cache.load(_cache_name(job, _choose(job))))


def compile_cached(job: Job) -> Unit:
    compiler = _choose(job)
    name = _cache_name(job, compiler)
    unit = Unit.from_bytes(cache.load(name))
    if unit is None:
        try:
            unit = _compile(compiler, job)
        except NoHlslError:
            if demanded(job):
                raise
            unit = _compile(_slang(f"This glslc has no HLSL, so {job.bundle.label}"), job)
        cache.store(name, unit.to_bytes())
    return unit


def _cache_name(job: Job, compiler: Compiler) -> str:
    facts = job.key, job.entries, compiler.identity, _REVISION
    return "shader-" + hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _compile(compiler: Compiler, job: Job) -> Unit:
    language, files = job.source.language, _respelled(job)
    if language == "hlsl" and isinstance(compiler, Glslc):
        files = with_constant_groups(files)
    with process.scratch_folder() as folder:
        preprocessed = _preprocess(compiler, job, folder, files)
        if states := find_states(preprocessed):
            preprocessed = _preprocess(compiler, job, folder, {name: without_states(files[name]) for name in files})
        dialect.refuse_builtin_attributes(preprocessed, job.bundle.label)
        declarations = replace(scan(preprocessed, "glsl" if language == "shadertoy" else language), states=states)
        entries = job.present(declarations)
        is_slang = isinstance(compiler, slang.Slang)
        compile_ = around_hull_faults(compiler.compile, slang=is_slang)
        if language == "hlsl":
            compile_ = with_corrections(compile_, job, folder, preprocessed, slang=is_slang)
        codes = process.in_parallel(lambda entry: Code(*entry, compile_(job, folder, *entry)), entries)
        return Unit(tuple(codes), declarations)


def _preprocess(compiler: Compiler, job: Job, folder: Path, files: dict[str, str]) -> str:
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(errors="replace"))
    return compiler.preprocess(job, folder)


def _respelled(job: Job) -> dict[str, str]:
    if job.source.language == "shadertoy":
        return shadertoy.as_glsl(job)
    respell = opengl.raise_version if job.source.language == "glsl" else dialect.respell
    files = {name: respell(text) for name, text in job.bundle.files.items()}
    return files if job.source.language == "glsl" else with_counters(files)


def _choose(job: Job) -> Compiler:
    label, language = job.bundle.label, job.source.language
    if language == "slang" or demanded(job) == "slang" or (language == "hlsl" and traces_rays(job)):
        return _slang(f"Compiling {label} with Slang")
    if language == "hlsl" and any(map(has_mesh_syntax, job.bundle.files.values())):
        return _slang(f"Compiling the mesh stages of {label}")
    if glslc := shutil.which("glslc"):
        return Glslc(os.path.abspath(glslc))
    problem = f"{label} is not baked in its present form, and there is no compiler: {_GET_GLSLC}."
    if language in ("glsl", "shadertoy") or demanded(job):
        raise ShaderError(problem)
    return _slang(f"{problem} Without glslc, HLSL")


def _slang(what: str) -> Compiler:
    library = slang.find_library()
    if library is None:
        raise ShaderError(str(missing_extra(what, "slang")))
    return slang.Slang(library)
