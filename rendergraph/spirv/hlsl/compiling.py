"""Compiles the corrected text in place of the user's, and keeps errors at the user's lines."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rendergraph.core.errors import ShaderError
from rendergraph.core.stages import Stage
from rendergraph.spirv.hlsl.rewriting import correct
from rendergraph.spirv.units import Job

Compile = Callable[[Job, Path, Stage, str], bytes]
_USE_SLANG = "Slang can: install the extra [slang], and set RENDERGRAPH_COMPILER=slang."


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
            if corrected.beyond_glslc is None or slang:
                raise
            file, line, what = corrected.beyond_glslc
            advice = f"glslc cannot compile {what}. {_USE_SLANG}"
            raise ShaderError(f"{job.bundle.error(file, line, advice)}\n{error}") from None

    return explained


def _raise_from_original(error: ShaderError, compile_original: Callable[[], bytes]) -> None:
    """The original's errors, less those that a correction mends."""
    try:
        compile_original()
    except ShaderError as original:
        entries = str(original).replace("\n    ", "\0").split("\n")
        real = [entry for entry in entries if entry.partition("\0")[0].partition(": ")[2] in str(error)]
        raise ShaderError("\n".join(real or entries).replace("\0", "\n    ")) from None
