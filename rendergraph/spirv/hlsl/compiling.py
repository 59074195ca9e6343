"""Compiles the corrected text in place of the user's, and keeps errors at the user's lines."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rendergraph.core.errors import ShaderError
from rendergraph.core.stages import STAGE_OF_SUFFIX, Stage
from rendergraph.spirv.hlsl.rewriting import correct
from rendergraph.spirv.units import Job

Compile = Callable[[Job, Path, Stage, str], bytes]
_USE_SLANG = "Slang can: install the extra [slang], and set RENDERGRAPH_COMPILER=slang."
_MAYBE_SLANG = (
    "glslc lacks parts of HLSL. Slang has more: install the extra [slang], and set RENDERGRAPH_COMPILER=slang."
)
_GLSLC_LACKS = re.compile(
    "'__BI_|Reserved word|unimplemented|'(?:Load|Store|sample)' :|'initializer list'|crashed"
    "|'constructor' : +(?:array constructor|cannot convert parameter)"
)
_GLSL = re.compile(r"\b(?:vec[234]|gl_[A-Z]\w+)\b")


def with_corrections(compile_: Compile, job: Job, folder: Path, preprocessed: str, *, slang: bool) -> Compile:
    """`compile_`, for this job in this folder."""
    try:
        corrected = correct(preprocessed, slang=slang)
    except RecursionError:
        raise ShaderError(f"{job.bundle.label} nests brackets or blocks too deeply. Take them apart.") from None
    if corrected.text is not None:
        (folder / "corrected").mkdir()
        (folder / "corrected" / "0.src").write_text(corrected.text, "utf-8", errors="replace")

    def attempt(job: Job, folder: Path, stage: Stage, entry: str) -> bytes:
        if corrected.text is None:
            return compile_(job, folder, stage, entry)
        try:
            return compile_(replace(job, source=replace(job.source, defines=())), folder / "corrected", stage, entry)
        except ShaderError as error:
            if slang:  # its preprocessor loses the lines
                _raise_from_original(error, lambda: compile_(job, folder, stage, entry))
            raise

    def explained(job: Job, folder: Path, stage: Stage, entry: str) -> bytes:
        try:
            return attempt(job, folder, stage, entry)
        except ShaderError as error:
            if slang or corrected.beyond_glslc is None:
                advice = _advice(str(error), job, slang)
                if advice:
                    raise ShaderError(f"{error}\n{advice}") from None
                raise
            file, line, what = corrected.beyond_glslc
            advice = f"glslc cannot compile {what}. {_USE_SLANG}"
            raise ShaderError(f"{job.bundle.error(file, line, advice)}\n{error}") from None

    return explained


def _advice(error: str, job: Job, slang: bool) -> str | None:
    path = job.source.path
    if path and path.suffix.lower() in STAGE_OF_SUFFIX and _GLSL.search(job.bundle.files["0.src"]):
        return f"{path.name} was read as HLSL. If it is GLSL, start it with #version 450."
    if "DescriptorHeap" in error:
        return "There are no descriptor heaps. Declare each resource, or an array of them, and bind it by its name."
    if slang:
        cuts = re.search("expected an expression of type '(?:vector|float|u?int)[^']*', got '(?:vector|matrix)", error)
        return cuts and "Slang cuts no vector or matrix down unasked. Add a cast, or set RENDERGRAPH_COMPILER=glslc."
    return _MAYBE_SLANG if _GLSLC_LACKS.search(error) else None


def _raise_from_original(error: ShaderError, compile_original: Callable[[], bytes]) -> None:
    """The original's errors, less those that a correction mends."""
    try:
        compile_original()
    except ShaderError as original:
        entries = str(original).replace("\n    ", "\0").split("\n")
        if real := [entry for entry in entries if entry.partition("\0")[0].partition(": ")[2] in str(error)]:
            raise ShaderError("\n".join(real).replace("\0", "\n    ")) from None
    messages = re.findall(r"^(\S.*?):\d+(: .*)", str(error), re.MULTILINE)
    if messages:  # only the corrected text has these, and its lines mean nothing to the user
        raise ShaderError("\n".join(map("".join, messages))) from None
