"""GLSL and HLSL through shaderc's `glslc`."""

import re
from dataclasses import replace
from pathlib import Path

from rendergraph.core.errors import ShaderError
from rendergraph.core.records import record
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv import opengl, process, shadertoy
from rendergraph.spirv.module import Module, reading
from rendergraph.spirv.rays import target_of
from rendergraph.spirv.units import Job

_GLSL = "-x", "glsl", "-fauto-bind-uniforms", "-fauto-map-locations"
_FLAGS = {
    "hlsl": ("-x", "hlsl", "-fauto-bind-uniforms", "-fhlsl-functionality1", "-fnan-clamp"),
    "glsl": _GLSL,
    "shadertoy": _GLSL,
}
_OPENGL = "--target-env=opengl"
_MIXED = "A shader that has loose uniforms or gl_VertexID is OpenGL's GLSL, which lacks what Vulkan added."
_ERROR = re.compile(r"^(\d+)\.(?:src|inc):(\d+): error: (.*)", re.MULTILINE)
_BUFFER_ARRAY = re.compile(r"(?:StructuredBuffer\s*<[^;]*>|ByteAddressBuffer)\s*(\w+)\s*\[")
_HINTS = {
    "'gl_FragColor'": "Declare an output: out vec4 color;",
    "VUID-StandaloneSpirv-Uniform-06676": "glslc cannot use one struct both in a ConstantBuffer<> and in a cbuffer.",
    **dict.fromkeys(
        ("CounterBuffer", "parameter count does not match", "decorated as BufferBlock must be explicitly laid out"),
        "glslc cannot pass a writable structured buffer to a function, or find its counter through a macro.",
    ),
    "'InterlockedAdd' : no matching": "An older glslc has InterlockedAdd only for integers. Slang has it for floats.",
    "internal error": "This is a fault in glslc. RENDERGRAPH_COMPILER=slang compiles HLSL with Slang instead.",
    **dict.fromkeys(("using GLSL for Vulkan", "'descriptor set'"), _MIXED),
    "GL_EXT_nonuniform_qualifier": "After #version, add: #extension GL_EXT_nonuniform_qualifier : require",
    "#version": "Start the file with #version 450.",
}


class NoHlslError(ShaderError):
    """shaderc has deprecated HLSL, and can be built without it."""


@record
class Glslc:
    program: str

    @property
    def identity(self) -> str:
        return process.fingerprint(self.program)

    def preprocess(self, job: Job, folder: Path) -> str:
        return self._run(job, folder, job.entries[0].stage, "-E")

    def compile(self, job: Job, folder: Path, stage: Stage, entry: str) -> bytes:
        if job.source.language == "hlsl":
            output = folder / f"{stage}.{entry}.spv"
            self._run(job, folder, stage, f"-fentry-point={entry}", "-o", str(output))
            return output.read_bytes()
        if job.source.language == "shadertoy":
            module = self._shadertoy(job, folder)
        else:
            module = self._either_glsl(job, _with_main(job.bundle.files, entry), stage)
        if any(re.search(r"\borigin_upper_left\b", text) for text in job.bundle.files.values()):
            module.note(opengl.ORIGIN_UPPER_LEFT)  # Vulkan's SPIR-V has that origin whatever the source says
        module.entry = entry
        return module.to_bytes()

    def _shadertoy(self, job: Job, folder: Path) -> Module:
        """Macros may hide any part of a declaration, so they are expanded first."""
        text = shadertoy.with_initialisers(self._run(job, folder, "fragment", _OPENGL, "-E"))
        module = self._opengl(replace(job, source=replace(job.source, defines=())), {"0.src": text}, "fragment")
        shadertoy.zero_variables(module)
        return module

    def _either_glsl(self, job: Job, files: dict[str, str], stage: Stage) -> Module:
        """Vulkan's GLSL if it is that, or else OpenGL's. A shader that is neither gets the errors of the likelier."""
        if opengl.raise_version(files["0.src"]) != files["0.src"]:
            return self._opengl(job, files, stage)
        result = self._try_glsl(job, files, stage)
        if isinstance(result, Module):
            return result
        return self._opengl(job, files, stage, "" if opengl.is_opengl_log(result) else result)

    def _opengl(self, job: Job, files: dict[str, str], stage: Stage, likelier_log: str = "") -> Module:
        result = self._try_glsl(job, opengl.respell(files, stage), stage, _OPENGL)
        if isinstance(result, str):
            raise ShaderError(_explain(job, likelier_log or opengl.as_written(result)))
        result.names = {target: opengl.as_written(name) for target, name in result.names.items()}
        opengl.full_precision(result)
        return result

    def _try_glsl(self, job: Job, files: dict[str, str], stage: Stage, *flags: str) -> Module | str:
        """The module, or the compiler's errors."""
        with process.scratch_folder() as folder, reading(job.bundle.label):
            for name, text in files.items():
                (folder / name).write_text(text, "utf-8", errors="replace")
            done = self._start(job, folder, stage, *flags, "-o", "out.spv")
            return done.stderr if done.returncode else Module((folder / "out.spv").read_bytes(), stage, "main")

    def _start(self, job: Job, folder: Path, stage: Stage, *flags: str) -> process.Finished:
        defines = [f"-D{name}={value}" for name, value in job.source.defines]
        target = f"--target-env=vulkan{target_of(job, stage)}", f"-fshader-stage={STAGES[stage].glslc}"
        command = [self.program, *_FLAGS[job.source.language], *target, *defines, *flags, "0.src"]
        return process.run(command, folder, job.bundle.label)

    def _run(self, job: Job, folder: Path, stage: Stage, *flags: str) -> str:
        done = self._start(job, folder, stage, *flags)
        if done.returncode == 0 and "Entry point not found" not in done.stderr:  # which is only a warning
            return done.stdout
        if job.source.language == "hlsl" and not self._has_hlsl(folder):
            raise NoHlslError(f"{self.program} cannot compile HLSL, which {job.bundle.label} is.")
        raise ShaderError(_explain(job, done.stderr))

    def _has_hlsl(self, folder: Path) -> bool:
        (folder / "probe").write_text("float4 main() : SV_Target { return 0; }")
        command = [self.program, *_FLAGS["hlsl"], "-fshader-stage=fragment", "probe", "-o", "probe.spv"]
        return process.run(command, folder, "a probe").returncode == 0


def _with_main(files: dict[str, str], entry: str) -> dict[str, str]:
    """GLSL knows only `main`, so the two names change places."""
    if entry == "main":
        return files
    swap = {"main": entry, entry: "main"}
    return {name: re.sub(r"\w+", lambda word: swap.get(word[0], word[0]), text) for name, text in files.items()}


def _explain(job: Job, log: str) -> str:
    log = shadertoy.as_written(log) if job.source.language == "shadertoy" else log
    errors = [job.bundle.error(int(n), int(line), message.strip()) for n, line, message in _ERROR.findall(log)[:5]]
    if errors and (array := _BUFFER_ARRAY.search("".join(job.bundle.files.values()))):
        errors.append(f'glslc cannot index "{array[1]}", an array of buffers. Slang can: RENDERGRAPH_COMPILER=slang.')
    if not errors:
        errors = [f"{job.source.path or job.bundle.label}: {log.replace('0.src: ', '').strip()[:2000]}"]
    return (
        "\n".join([*dict.fromkeys(errors), *(hint for sign, hint in _HINTS.items() if sign in log)])
        + job.shadertoy_hint
    )
