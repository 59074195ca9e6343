"""GLSL and HLSL through shaderc's `glslc`."""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..errors import ShaderError
from . import process
from .declarations import functions_in, scan
from .interface import Code, Stage
from .units import Job, Unit

_FLAGS = {
    # With a later target, shaderc 2023 fails on structured buffers.
    "hlsl": ("-x", "hlsl", "--target-env=vulkan1.1", "-fauto-bind-uniforms", "-fhlsl-functionality1"),
    "glsl": ("-x", "glsl", "--target-env=vulkan1.1", "-fauto-bind-uniforms", "-fauto-map-locations"),
}
_ERROR = re.compile(r"^(\d+)\.(?:src|inc):(\d+): error: (.*)", re.MULTILINE)
_HINTS = {
    "non-opaque uniforms outside a block": "Put it in a block: uniform Values { float gain; };",
    "'gl_VertexID'": "Vulkan calls it gl_VertexIndex.",
    "'gl_InstanceID'": "Vulkan calls it gl_InstanceIndex.",
    "'gl_FragColor'": "Declare an output: out vec4 color;",
    "#version": "Start the file with #version 450.",
}


@dataclass(frozen=True)
class Glslc:
    program: str

    @property
    def identity(self) -> str:
        return process.fingerprint(self.program)

    def compile(self, job: Job) -> Unit:
        with tempfile.TemporaryDirectory(prefix="rendergraph-") as name, ThreadPoolExecutor() as pool:
            folder = Path(name)
            job.bundle.write(folder)
            source = self._run(job, folder, job.entries[0].stage, "-E")
            entries = job.present(functions_in(source))
            return Unit(tuple(pool.map(lambda entry: self._stage(job, folder, *entry), entries)), scan(source))

    def _stage(self, job: Job, folder: Path, stage: Stage, entry: str) -> Code:
        if job.source.language == "glsl" and entry != "main":
            self._run(job, folder, stage, "-Dmain=rg_unused_main", f"-D{entry}=main", "-o", stage)
            entry = "main"
        else:
            self._run(job, folder, stage, f"-fentry-point={entry}", "-o", stage)
        return Code(stage, entry, (folder / stage).read_bytes())

    def _run(self, job: Job, folder: Path, stage: Stage, *flags: str) -> str:
        defines = [f"-D{name}={value}" for name, value in job.source.defines]
        command = [self.program, *_FLAGS[job.source.language], f"-fshader-stage={stage}", *defines, *flags, "0.src"]
        done = process.run(command, folder, job.bundle.label)
        if done.returncode:
            raise ShaderError(_explain(job, done.stderr) or f"glslc crashed on {job.bundle.label} ({done.returncode}).")
        return done.stdout


def _explain(job: Job, log: str) -> str:
    errors = [job.bundle.error(int(n), int(line), message.strip()) for n, line, message in _ERROR.findall(log)[:5]]
    if not errors and log.strip():
        errors = [f"{job.source.path or job.bundle.label}: {log.replace('0.src: ', '').strip()[:2000]}"]
    return "\n".join([*dict.fromkeys(errors), *(hint for sign, hint in _HINTS.items() if sign in log)])
