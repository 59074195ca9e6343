"""A SPIR-V module with one entry point, as lists of instructions that can be searched, edited and written back."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rendergraph.core.errors import ShaderError, quoted
from rendergraph.core.specs import Shape
from rendergraph.core.stages import STAGE_OF_MODEL, STAGES, Stage
from rendergraph.spirv.spec import MAGIC, Op, SourceLanguage, StorageClass

MAX_ID = 4_194_303  # the specification's own limit


class UnsupportedError(Exception):
    """A shader does something that the library cannot run. `reading` adds the shader's name."""


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Code that follows a module's references assumes that they are sound. This reports those that are not."""
    try:
        yield
    except UnsupportedError as error:
        raise ShaderError(f"{label}: {error}") from None
    except (LookupError, ValueError, ArithmeticError, RecursionError, struct.error) as error:
        raise ShaderError(
            f"{label} is not valid SPIR-V ({type(error).__name__}: {error}). Compile it again."
        ) from error


@dataclass(slots=True)
class Instruction:
    op: int
    args: list[int]

    @property
    def result(self) -> int:
        """The id that a type, constant or variable defines. Types have no result type before it."""
        return self.args[0 if self.is_type else 1]

    @property
    def is_type(self) -> bool:
        return Op.TYPE_VOID <= self.op <= Op.TYPE_FORWARD_POINTER or self.op in _LATER_TYPES

    def id_positions(self) -> Sequence[int]:
        """Which operands of an instruction inside a function are ids rather than literals."""
        count = len(self.args)
        if self.op in _LITERALS_FROM:
            return range(min(count, _LITERALS_FROM[self.op]))
        if self.op in _LITERAL_AT:
            return [i for i in range(count) if i != _LITERAL_AT[self.op]]
        return [0, *range(1, count, 2)] if self.op == Op.SWITCH else range(count)

    def ids(self) -> list[int]:
        return [self.args[i] for i in self.id_positions()]


# Memory operands, component indices, merge controls and branch weights.
_LITERALS_FROM = {61: 3, 62: 2, 63: 2, 68: 3, 79: 4, 81: 3, 82: 4, 246: 2, 247: 1, 250: 3}
# Extended opcodes, function controls, storage classes, image operand masks and group operations.
_LITERAL_AT = {
    **dict.fromkeys((Op.FUNCTION, Op.VARIABLE), 2),
    **dict.fromkeys((Op.EXT_INST, Op.IMAGE_WRITE), 3),
    **dict.fromkeys((87, 88, 91, 92, 95, 98, 305, 306, 309, 310, 313, 320), 4),
    **dict.fromkeys((89, 90, 93, 94, 96, 97, 307, 308, 311, 312, 314, 315), 5),
    **dict.fromkeys((342, *range(349, 365)), 3),
}
# Ray queries and structures; then cooperative matrices, tensors and hit objects, whose capabilities are refused later.
_LATER_TYPES = {4472, Op.TYPE_STRUCTURE, 4456, 5288, 5358, 4163, 5370, 5371, 5281, 5313}
_PREAMBLE = {Op.CAPABILITY, Op.EXTENSION, Op.EXT_INST_IMPORT, Op.MEMORY_MODEL}
_SOURCES = {2, Op.SOURCE, Op.SOURCE_EXTENSION, Op.STRING}
_DECORATIONS = {Op.DECORATE, Op.DECORATE_ID, Op.DECORATE_STRING, Op.MEMBER_DECORATE, Op.MEMBER_DECORATE_STRING}
_DROPPED = {0, Op.LINE, Op.NO_LINE, 330}
WHOLE = -1  # in place of a member's index


def text(operands: Sequence[int]) -> str:
    return struct.pack(f"<{len(operands)}I", *operands).partition(b"\0")[0].decode()


def words(string: str) -> list[int]:
    data = string.encode() + b"\0" * 4
    return list(struct.unpack_from(f"<{len(data) // 4}I", data))


def _instructions(data: bytes) -> Iterator[Instruction]:
    if len(data) < 20 or len(data) % 4 or data[:4] != struct.pack("<I", MAGIC):
        raise ValueError("the header or the length is wrong")
    stream = struct.unpack(f"<{len(data) // 4}I", data)
    at = 5
    while at < len(stream):
        length, op = divmod(stream[at], 1 << 16)
        if length == 0 or at + length > len(stream):
            raise ValueError("an instruction is cut short")
        if op not in _DROPPED:
            yield Instruction(op, list(stream[at + 1 : at + length]))
        at += length


def entry_points(data: bytes) -> list[tuple[Stage, str]]:
    entries = [i.args for i in _instructions(data) if i.op == Op.ENTRY_POINT]
    return [(STAGE_OF_MODEL[args[0]], text(args[2:])) for args in entries if args[0] in STAGE_OF_MODEL]


class Module:
    def __init__(self, data: bytes, stage: Stage, entry: str) -> None:
        self.stage, self.info, self.entry = stage, STAGES[stage], entry
        self.preamble: list[Instruction] = []
        self.modes: list[Instruction] = []
        self.sources: list[Instruction] = []
        self.names: dict[tuple[int, int], str] = {}  # by id and member
        self.decorations: defaultdict[int, list[Instruction]] = defaultdict(list)  # by target
        self.forward: list[Instruction] = []  # pointer types that are used before they are declared
        self.globals: dict[int, Instruction] = {}  # types, constants and variables, in order
        self.functions: dict[int, list[Instruction]] = {}
        self.shapes: dict[int, Shape] = {}  # of the variables that a patch has made 2D textures of
        self.references: dict[int, tuple[str, ...]] = {}  # the keys of each variable that holds only an address
        entries: dict[tuple[Stage | None, str], list[int]] = {}
        stream = _instructions(data)
        for i in stream:
            if i.op == Op.ENTRY_POINT:
                entries[STAGE_OF_MODEL.get(i.args[0]), text(i.args[2:])] = i.args
            elif i.op == Op.FUNCTION:
                self.functions[i.args[1]] = _function(i, stream)
            else:
                self._file(i)
        header: tuple[int, ...] = struct.unpack_from("<3I", data, 4)
        self.version, self.generator, self.bound = header
        if (stage, entry) not in entries:
            known = quoted(name for kind, name in entries if kind == stage) or "none"
            raise UnsupportedError(f'there is no {stage} entry point "{entry}". It has {known}.')
        self.model, self.main = entries[stage, entry][:2]
        self.modes = [mode for mode in self.modes if mode.args[0] == self.main]
        if not 0x10000 <= self.version <= 0x10600 or self.bound > MAX_ID:
            raise ValueError("the version or the id bound is out of range")

    def _file(self, i: Instruction) -> None:
        if i.op in _PREAMBLE:
            self.preamble.append(i)
        elif i.op in (Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID):
            self.modes.append(i)
        elif i.op in _SOURCES:
            if i.op == Op.SOURCE and i.args[0] == SourceLanguage.SLANG:
                i.args[0] = SourceLanguage.HLSL  # alike for our purposes, and known to older validators
            self.sources.append(i)
        elif i.op == Op.NAME:
            self.names[i.args[0], WHOLE] = text(i.args[1:])
        elif i.op == Op.MEMBER_NAME:
            self.names[i.args[0], i.args[1]] = text(i.args[2:])
        elif i.op in _DECORATIONS:
            self.decorations[i.args[0]].append(i)
        elif i.op == Op.TYPE_FORWARD_POINTER:
            self.forward.append(i)
        elif self.functions or self.globals.setdefault(i.result, i) is not i:
            raise ValueError(f"opcode {i.op} is out of place")

    def to_bytes(self) -> bytes:
        listed = (
            self.variables() if self.version >= 0x10400 else self.variables(StorageClass.INPUT, StorageClass.OUTPUT)
        )
        names = (
            Instruction(Op.NAME, [target, *words(name)])
            if member == WHOLE
            else Instruction(Op.MEMBER_NAME, [target, member, *words(name)])
            for (target, member), name in self.names.items()
        )
        entry = Instruction(Op.ENTRY_POINT, [self.model, self.main, *words(self.entry), *listed])
        sections: list[Iterable[Instruction]] = [self.preamble, [entry], self.modes, self.sources, names]
        stream = [MAGIC, self.version, self.generator, self.bound, 0]
        sections += [*self.decorations.values(), self.forward]
        for section in (*sections, self.globals.values(), *self.functions.values()):
            for i in section:
                stream.append((len(i.args) + 1) << 16 | i.op)
                stream += i.args
        return struct.pack(f"<{len(stream)}I", *stream)

    # Looking things up

    @property
    def like_hlsl(self) -> bool:
        """Whether the source was HLSL or Slang, whose matrix rows are SPIR-V's columns."""
        return any(i.op == Op.SOURCE and i.args[0] == SourceLanguage.HLSL for i in self.sources)

    @property
    def capabilities(self) -> set[int]:
        return {i.args[0] for i in self.preamble if i.op == Op.CAPABILITY}

    @property
    def notes(self) -> set[str]:
        """Text that means nothing to a driver."""
        return {text(i.args) for i in self.sources if i.op == Op.SOURCE_EXTENSION}

    def code(self) -> Iterator[Instruction]:
        return (i for body in self.functions.values() for i in body)

    def variables(self, *storages: int) -> list[int]:
        found = (i.args for i in self.globals.values() if i.op == Op.VARIABLE)
        return [args[1] for args in found if not storages or args[2] in storages]

    def name(self, target: int, member: int = WHOLE) -> str:
        return self.names.get((target, member), "")

    def pointee(self, variable: int) -> Instruction:
        return self.globals[self.globals[self.globals[variable].args[0]].args[2]]

    def element(self, type_: Instruction) -> Instruction:
        """What an array, matrix, vector, image or sampled image is made of."""
        return self.globals[type_.args[1]]

    def innermost(self, type_: Instruction) -> Instruction:
        """The type inside any arrays."""
        while type_.op in Op.ARRAYS:
            type_ = self.element(type_)
        return type_

    def constant(self, id_: int) -> int:
        constant = self.globals[id_]
        if constant.op not in (Op.CONSTANT, Op.SPEC_CONSTANT):
            raise UnsupportedError("a size is computed in a way that only a driver can follow. Use integers.")
        return constant.args[2]

    def decoration(self, target: int, kind: int, member: int = WHOLE) -> list[int] | None:
        """The operands of a decoration, if the target has it."""
        for i in self.decorations.get(target, ()):
            where, found, operands = split_decoration(i)
            if (where, found) == (member, kind):
                return operands
        return None

    def number(self, target: int, kind: int, member: int = WHOLE) -> int | None:
        operands = self.decoration(target, kind, member)
        return operands[0] if operands else None

    # Editing

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def declare_type(self, op: int, *operands: int) -> int:
        """The id of a type, which is added unless the module has it: most types may not be declared twice."""
        for id_, i in self.globals.items():
            if i.op == op and i.args[1:] == list(operands):
                return id_
        id_ = self.new_id()
        self.globals[id_] = Instruction(op, [id_, *operands])
        return id_

    def declare(self, op: int, type_: int, *operands: int) -> int:
        """Add a constant or a variable."""
        id_ = self.new_id()
        self.globals[id_] = Instruction(op, [type_, id_, *operands])
        return id_

    def note(self, string: str) -> None:
        self.sources.append(Instruction(Op.SOURCE_EXTENSION, words(string)))

    def require(self, capability: int) -> None:
        if capability not in self.capabilities:
            self.preamble.insert(0, Instruction(Op.CAPABILITY, [capability]))

    def release(self, *capabilities: int) -> None:
        self.preamble = [i for i in self.preamble if i.op != Op.CAPABILITY or i.args[0] not in capabilities]

    def undecorate(self, target: int, *kinds: int) -> None:
        """Remove decorations from a target and from its members."""
        self.decorations[target] = [i for i in self.decorations[target] if split_decoration(i)[1] not in kinds]

    def decorate(self, target: int, kind: int, *operands: int) -> None:
        self.undecorate(target, kind)
        self.decorations[target].append(Instruction(Op.DECORATE, [target, kind, *operands]))

    def prepend(self, code: Iterable[Instruction]) -> None:
        """Run `code` before anything else."""
        body = self.functions[self.main]
        at = 2
        while body[at].op == Op.VARIABLE:
            at += 1
        body[at:at] = code


def split_decoration(i: Instruction) -> tuple[int, int, list[int]]:
    """A decoration's member, kind and operands."""
    if i.op in (Op.MEMBER_DECORATE, Op.MEMBER_DECORATE_STRING):
        return i.args[1], i.args[2], i.args[3:]
    return WHOLE, i.args[1], i.args[2:]


def _function(first: Instruction, stream: Iterator[Instruction]) -> list[Instruction]:
    body = [first]
    for i in stream:
        body.append(i)
        if i.op == Op.FUNCTION_END:
            return body
    raise ValueError("a function has no end")
