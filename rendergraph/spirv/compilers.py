"""Choosing a compiler, and keeping what it made."""

import hashlib
import os
import shutil

from rendergraph.core.errors import ShaderError, missing_extra
from rendergraph.spirv import cache
from rendergraph.spirv.glslc import Glslc, NoHlslError
from rendergraph.spirv.mesh_stages import has_mesh_syntax
from rendergraph.spirv.rays import traces_rays
from rendergraph.spirv.units import Compiler, Job, Unit

_REVISION = 14  # of what is done around a compiler. Raising it empties the cache, and leaves baked files valid.
_GET_GLSLC = "install glslc (apt install glslc, brew install shaderc, conda-forge's shaderc, or the Vulkan SDK)"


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
        from rendergraph.spirv.compilation import compile_job  # most runs compile nothing

        try:
            unit = compile_job(compiler, job)
        except NoHlslError:
            if demanded(job):
                raise
            unit = compile_job(_slang(f"This glslc has no HLSL, so {job.bundle.label}"), job)
        cache.store(name, unit.to_bytes())
    return unit


def _cache_name(job: Job, compiler: Compiler) -> str:
    facts = job.key, job.entries, compiler.identity, _REVISION
    return "shader-" + hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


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
    from rendergraph.spirv import slang

    library = slang.find_library()
    if library is None:
        raise ShaderError(str(missing_extra(what, "slang")))
    return slang.Slang(library)
