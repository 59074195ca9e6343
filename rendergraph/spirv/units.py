"""One source's trip through a compiler: the job, the result, and the result as a file."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from ..errors import ShaderError, suggestion
from .declarations import Declarations
from .interface import Code, Source, Stage
from .sources import Bundle

TIME_LIMIT = 60.0  # seconds, for one run of a compiler
FORMAT = b"rendergraph spirv 1\n"  # users keep baked files: change this with the layout, the key or a compiler's flags


class Entry(NamedTuple):
    stage: Stage
    name: str | None  # None for a SPIR-V file's only entry of that stage
    required: bool = True


@dataclass(frozen=True)
class Job:
    source: Source
    entries: tuple[Entry, ...]
    bundle: Bundle

    @cached_property
    def key(self) -> str:
        """A digest of all that decides the result, apart from the compiler."""
        facts = [self.source.language, sorted(self.source.defines), self.entries, self.bundle.files]
        return hashlib.sha256(FORMAT + json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]

    def present(self, functions: set[str]) -> list[tuple[Stage, str]]:
        """The entries to compile, given the functions that the source defines."""
        found = [(stage, name) for stage, name, _ in self.entries if name is not None and name in functions]
        for stage, name, required in self.entries:
            if (required or not found) and name not in functions:
                raise ShaderError(
                    f'{self.bundle.label} has no {stage} entry point "{name}". Name another with '
                    f"Shader(..., entry=). {suggestion(name, functions - _NOT_FUNCTIONS)}"
                )
        return found


_NOT_FUNCTIONS = {"register", "packoffset", "numthreads", "maxvertexcount", "layout", "shader"}


@dataclass(frozen=True)
class Unit:
    codes: tuple[Code, ...]
    declarations: Declarations

    def to_bytes(self) -> bytes:
        header = {
            "stages": [(code.stage, code.entry, len(code.spirv)) for code in self.codes],
            "names": sorted(self.declarations.names),
            "registers": self.declarations.registers,
            "located": sorted(self.declarations.located),
        }
        body = json.dumps(header, sort_keys=True).encode() + b"\0" + b"".join(code.spirv for code in self.codes)
        return FORMAT + hashlib.sha256(body).digest() + body

    @staticmethod
    def from_bytes(data: bytes | None) -> "Unit | None":
        """None unless the data is whole and of this format."""
        body = (data or b"")[len(FORMAT) + 32 :]
        if data != FORMAT + hashlib.sha256(body).digest() + body:
            return None
        head, _, rest = body.partition(b"\0")
        header = json.loads(head)
        codes = []
        for stage, entry, length in header["stages"]:
            codes.append(Code(stage, entry, rest[:length]))
            rest = rest[length:]
        registers = {name: tuple(points) for name, points in header["registers"].items()}
        return Unit(tuple(codes), Declarations(frozenset(header["names"]), registers, frozenset(header["located"])))


class Compiler(Protocol):
    @property
    def identity(self) -> str:
        """Changes whenever the compiler does, and is found without running it."""

    def compile(self, job: Job) -> Unit: ...
