"""Choosing a compiler, and keeping what it made."""

import hashlib
import shutil

from ..errors import ShaderError
from . import cache
from .glslc import Glslc
from .units import Compiler, Job, Unit


def compile_cached(job: Job) -> Unit:
    compiler = _choose(job)
    name = f"shader-{job.key}-{hashlib.sha256(ascii(compiler.identity).encode()).hexdigest()[:12]}"
    unit = Unit.from_bytes(cache.load(name))
    if unit is None:
        unit = compiler.compile(job)
        cache.store(name, unit.to_bytes())
    return unit


def _choose(job: Job) -> Compiler:
    glslc = shutil.which("glslc")
    if glslc is None or job.source.language == "slang":
        raise ShaderError(f"{job.bundle.label} needs a compiler: install glslc.")
    return Glslc(glslc)
