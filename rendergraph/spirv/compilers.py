"""Choosing a compiler, running it over a job's entries, and keeping what it made."""

import hashlib
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from ..errors import ShaderError, missing_extra
from . import cache, slang
from .declarations import scan
from .glslc import Glslc, NoHlslError
from .interface import Code, Stage
from .units import Job, Unit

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


def compile_cached(job: Job) -> Unit:
    compiler = _choose(job)
    name = "shader-" + hashlib.sha256(ascii((job.key, job.entries, compiler.identity)).encode()).hexdigest()[:32]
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


def _compile(compiler: Compiler, job: Job) -> Unit:
    with tempfile.TemporaryDirectory(prefix="rendergraph-") as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        job.bundle.write(folder)
        declarations = scan(compiler.preprocess(job, folder))
        entries = job.present(declarations.functions)

        def one(stage: Stage, entry: str) -> Code:
            return Code(stage, entry, compiler.compile(job, folder, stage, entry))

        return Unit(tuple(pool.map(one, *zip(*entries, strict=True))), declarations)


def _choose(job: Job) -> Compiler:
    label, language = job.bundle.label, job.source.language
    if language == "slang" or demanded(job) == "slang":
        return _slang(f"Compiling {label} with Slang")
    if glslc := shutil.which("glslc"):
        return Glslc(os.path.abspath(glslc))
    problem = f"{label} is not baked in its present form, and there is no compiler: {_GET_GLSLC}."
    if language == "glsl" or demanded(job):
        raise ShaderError(problem)
    return _slang(f"{problem} Without glslc, HLSL")


def _slang(what: str) -> Compiler:
    library = slang.find_library()
    if library is None:
        raise ShaderError(str(missing_extra(what, "slang")))
    return slang.Slang(library)
