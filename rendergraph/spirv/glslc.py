"""GLSL and HLSL through shaderc's `glslc`."""

import re
from dataclasses import dataclass
from pathlib import Path

from rendergraph.core.errors import ShaderError
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv import process
from rendergraph.spirv.module import Module
from rendergraph.spirv.resources import COUNTERS, UNBOUNDED
from rendergraph.spirv.units import Job

_FLAGS = {
    "hlsl": ("-x", "hlsl", "-fauto-bind-uniforms", "-fhlsl-functionality1"),
    "glsl": ("-x", "glsl", "-fauto-bind-uniforms", "-fauto-map-locations"),
}
_ERROR = re.compile(r"^(\d+)\.(?:src|inc):(\d+): error: (.*)", re.MULTILINE)
_UNBOUNDED = re.compile(r"\b(?:(?:RW)?Texture|Sampler)\w*\s*(?:<[^<>;]*>\s*|\s)(\w+)\s*\[\s*\]\s*[:;]")
_HINTS = {
    "non-opaque uniforms outside a block": "Put it in a block: uniform Values { float gain; };",
    "'gl_VertexID'": "Vulkan calls it gl_VertexIndex.",
    "'gl_InstanceID'": "Vulkan calls it gl_InstanceIndex.",
    "'gl_FragColor'": "Declare an output: out vec4 color;",
    "VUID-StandaloneSpirv-Uniform-06676": "glslc cannot use one struct both in a ConstantBuffer<> and in a cbuffer.",
    "CounterBuffer": COUNTERS,
    "internal error": "This is a fault in glslc. RENDERGRAPH_COMPILER=slang compiles HLSL with Slang instead.",
    "#version": "Start the file with #version 450.",
}


class NoHlslError(ShaderError):
    """shaderc has deprecated HLSL, and can be built without it."""


@dataclass(frozen=True)
class Glslc:
    program: str

    @property
    def identity(self) -> str:
        return process.fingerprint(self.program)

    def preprocess(self, job: Job, folder: Path) -> str:
        source = self._run(job, folder, job.entries[0].stage, "-E")
        if job.source.language == "hlsl" and (array := _UNBOUNDED.search(source)):  # glslang would give it one element
            raise ShaderError(f'{job.bundle.label}: "{array[1]}" {UNBOUNDED}')
        return source

    def compile(self, job: Job, folder: Path, stage: Stage, entry: str) -> bytes:
        output = folder / f"{stage}.{entry}.spv"
        if job.source.language == "hlsl" or entry == "main":
            self._run(job, folder, stage, f"-fentry-point={entry}", "-o", str(output))
            return output.read_bytes()
        # GLSL knows only `main`, so the two names change places in a copy of the text.
        swap, copy = {"main": entry, entry: "main"}, output.with_suffix("")
        copy.mkdir()
        for name, content in job.bundle.files.items():
            (copy / name).write_text(re.sub(r"\w+", lambda word: swap.get(word[0], word[0]), content), "utf-8")
        self._run(job, copy, stage, "-o", str(output))
        module = Module(output.read_bytes(), stage, "main")
        module.entry = entry
        return module.to_bytes()

    def _run(self, job: Job, folder: Path, stage: Stage, *flags: str) -> str:
        defines = [f"-D{name}={value}" for name, value in job.source.defines]
        target = f"--target-env=vulkan{STAGES[stage].target}", f"-fshader-stage={STAGES[stage].glslc}"
        command = [self.program, *_FLAGS[job.source.language], *target, *defines, *flags, "0.src"]
        done = process.run(command, folder, job.bundle.label)
        if done.returncode == 0 and "Entry point not found" not in done.stderr:  # which is only a warning
            return done.stdout
        if job.source.language == "hlsl" and not self._has_hlsl(folder):
            raise NoHlslError(f"{self.program} cannot compile HLSL, which {job.bundle.label} is.")
        raise ShaderError(_explain(job, done.stderr))

    def _has_hlsl(self, folder: Path) -> bool:
        (folder / "probe").write_text("float4 main() : SV_Target { return 0; }")
        command = [self.program, *_FLAGS["hlsl"], "-fshader-stage=fragment", "probe", "-o", "probe.spv"]
        return process.run(command, folder, "a probe").returncode == 0


def _explain(job: Job, log: str) -> str:
    errors = [job.bundle.error(int(n), int(line), message.strip()) for n, line, message in _ERROR.findall(log)[:5]]
    if not errors:
        errors = [f"{job.source.path or job.bundle.label}: {log.replace('0.src: ', '').strip()[:2000]}"]
    return "\n".join([*dict.fromkeys(errors), *(hint for sign, hint in _HINTS.items() if sign in log)])
