"""One source's trip through a compiler: the job, the result, and the result as a file."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rendergraph.core.errors import ShaderError, quoted
from rendergraph.core.records import record
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.entries import stand_in
from rendergraph.spirv.interface import Code, Source
from rendergraph.spirv.sources import Bundle, glsl_stage

# Users keep baked files, so the number changes with the layout, the key or a compiler's flags.
# The zero byte makes git leave their line ends alone.
FORMAT = b"rendergraph spirv\0v1\n"
_NAME_SETS = ("names", "located", "functions", "untyped", "unsized")
_LATER = ("marks", "states", "nonuniform")  # the first files of this format have none of these


class Entry(NamedTuple):
    stage: Stage
    name: str | None  # None for a SPIR-V file's only entry of that stage
    required: bool = True


@record
class Job:
    source: Source
    entries: tuple[Entry, ...]
    bundle: Bundle

    @cached_property
    def key(self) -> str:
        """A digest of all that decides the result, apart from the entries and the compiler."""
        facts = [self.source.language, sorted(self.source.defines), self.bundle.files]
        return hashlib.sha256(FORMAT + json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]

    def present(self, declarations: Declarations) -> list[tuple[Stage, str]]:
        """The entries to compile, given the functions that the source defines."""
        functions = declarations.functions
        entries = [entry._replace(name=self._actual_name(entry, declarations)) for entry in self.entries]
        found = [(stage, name) for stage, name, _ in entries if name is not None and name in functions]
        missing = [entry for entry in entries if entry.name not in functions and (entry.required or not found)]
        if missing:
            meant = dict.fromkeys(name for entry in missing for name in _lookalikes(entry, functions))
            raise ShaderError(
                f"{self.bundle.label} has no entry point {quoted(entry.name for entry in missing)}. "
                "Add one, or name yours with Shader(..., entry=)."
                + (f" Did you mean {quoted(meant)}?" if meant else "")
                + self.shadertoy_hint
            )
        return found

    @property
    def shadertoy_hint(self) -> str:
        """For an error in a source that seems to be Shadertoy's, and was not said to be."""
        seems = self.source.language != "shadertoy" and "mainImage" in self.bundle.files["0.src"]
        return '\nFor a mainImage, say Shader(..., language="shadertoy").' if seems else ""

    def _actual_name(self, entry: Entry, declarations: Declarations) -> str | None:
        (stage, name, required), source = entry, self.source
        if name in declarations.functions or name != STAGES[stage].entry or name == source.entry:
            return name
        by_suffix = glsl_stage(source.path) if source.path else None
        is_for_stage = by_suffix == stage if by_suffix else required
        functions, marks = declarations.functions, declarations.marks
        return stand_in(stage, functions, marks, is_for_stage=is_for_stage, label=self.bundle.label) or name


class Compiler(Protocol):
    """`folder` holds the job's bundle."""

    @property
    def identity(self) -> str:
        """Changes whenever the compiler does, and is found without running it."""

    def preprocess(self, job: Job, folder: Path) -> str: ...

    def compile(self, job: Job, folder: Path, stage: Stage, entry: str) -> bytes: ...


def _lookalikes(entry: Entry, functions: frozenset[str]) -> list[str]:
    """Names such as PSMain or ps_mian for ps_main. Most functions are helpers, so a loose likeness would mislead."""
    import difflib

    wanted = (entry.name or "").lower()
    candidates = {name.lower(): name for name in sorted(functions) if name[0].lower() == wanted[:1]}
    close = [candidates[name] for name in difflib.get_close_matches(wanted, candidates, 1, cutoff=0.8)]
    return close or sorted(functions & {"main", wanted.removesuffix("_main").upper()})


@record
class Unit:
    codes: tuple[Code, ...]
    declarations: Declarations

    def to_bytes(self) -> bytes:
        header = {
            "stages": [(code.stage, code.entry, len(code.spirv)) for code in self.codes],
            "registers": self.declarations.registers,
            **{name: sorted(getattr(self.declarations, name)) for name in _NAME_SETS},
            **{name: getattr(self.declarations, name) for name in _LATER},
        }
        return seal(header, b"".join(code.spirv for code in self.codes))

    @staticmethod
    def from_bytes(data: bytes | None) -> "Unit | None":
        sealed = unseal(data or b"")
        if sealed is None:
            return None
        header, rest = sealed
        codes = []
        for stage, entry, length in header["stages"]:
            codes.append(Code(stage, entry, rest[:length]))
            rest = rest[length:]
        registers = {name: tuple(points) for name, points in header["registers"].items()}
        sets: dict[str, Any] = {name: frozenset(header.get(name, ())) for name in _NAME_SETS}
        later = {name: header[name] for name in _LATER if name in header}
        return Unit(tuple(codes), Declarations(registers=registers, uncorrected=not later, **sets, **later))


def seal(header: dict[str, Any], payload: bytes) -> bytes:
    body = json.dumps(header, sort_keys=True).encode() + b"\0" + payload
    return FORMAT + hashlib.sha256(body).digest() + body


def unseal(data: bytes) -> tuple[dict[str, Any], bytes] | None:
    """None unless the data is whole and of this format."""
    body = data[len(FORMAT) + 32 :]
    if data != FORMAT + hashlib.sha256(body).digest() + body:
        return None
    header, _, payload = body.partition(b"\0")
    return json.loads(header), payload
