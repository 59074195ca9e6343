"""Running a compiler over a job's entries, with all that is done to the source before and after."""

from dataclasses import replace
from pathlib import Path

from rendergraph.spirv import dialect, opengl, process, shadertoy, slang
from rendergraph.spirv.constants import with_constant_groups
from rendergraph.spirv.counters import with_counters
from rendergraph.spirv.declarations import scan
from rendergraph.spirv.glslc import Glslc
from rendergraph.spirv.hlsl.compiling import with_corrections
from rendergraph.spirv.hlsl.hull import around_hull_faults
from rendergraph.spirv.hlsl.samplers import find_states, without_states
from rendergraph.spirv.interface import Code
from rendergraph.spirv.units import Compiler, Job, Unit


def compile_job(compiler: Compiler, job: Job) -> Unit:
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
