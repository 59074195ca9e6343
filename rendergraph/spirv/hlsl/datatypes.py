"""HLSL's types, as far as they decide what an expression means. None stands for a type that is not known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from rendergraph.core.records import record

# By rank: mixed operands are promoted to the later one.
_SCALARS = (
    *("bool", "min12int", "min16int", "int16_t", "min16uint", "uint16_t", "int", "uint", "int64_t", "uint64_t"),
    *("min10float", "min16float", "float16_t", "half", "float", "double"),
)
_ALIASES = {"dword": "uint", "int32_t": "int", "uint32_t": "uint", "float32_t": "float", "float64_t": "double"}
_NUMERIC = re.compile(rf"({'|'.join([*_SCALARS, *_ALIASES])})(?:([1-4])(?:x([1-4]))?)?")


@record
class Numeric:
    scalar: str
    shape: tuple[int, ...] = ()  # (), (components,) or (rows, columns)

    def __str__(self) -> str:
        return self.scalar + "x".join(map(str, self.shape))

    @property
    def is_float(self) -> bool:
        return _SCALARS.index(self.scalar) >= _SCALARS.index("min10float")

    @property
    def is_unsigned(self) -> bool:
        return "uint" in self.scalar

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2

    def of(self, scalar: str) -> "Numeric":
        return Numeric(scalar, self.shape)

    def at_least(self, scalar: str) -> "Numeric":
        return self.of(max(self.scalar, scalar, key=_SCALARS.index))

    def floating(self) -> "Numeric":
        return self if self.is_float else self.of("float")


@record
class Container:
    """An array, a buffer, a texture or a patch."""

    element: "DataType"
    name: str = ""


@record
class Symbol:
    type: "DataType"
    constant: bool = False
    static: bool = False


@record
class Signature:
    parameters: tuple["DataType", ...]
    result: "DataType"


@dataclass(eq=False)
class Namespace:
    """The names of a block of code, or the members of a struct."""

    variables: dict[str, Symbol] = field(default_factory=dict)
    functions: dict[str, list[Signature]] = field(default_factory=dict)
    types: dict[str, "DataType"] = field(default_factory=dict)
    array_typedefs: dict[str, list[str]] = field(default_factory=dict)  # the element's name, then the lengths
    is_struct: bool = False
    brace: int = 0  # the token that opens a struct's body


DataType = Numeric | Container | Namespace | None


@cache
def numeric(name: str) -> Numeric | None:
    match = _NUMERIC.fullmatch(name)
    return match and Numeric(_ALIASES.get(match[1], match[1]), tuple(int(n) for n in match.groups()[1:] if n))


def common(types: Sequence[Numeric]) -> Numeric | None:
    """What the operands of an operation on each component become: scalars spread, and the larger are cut."""
    shapes = [each.shape for each in types if each.shape not in ((), (1,))]
    if len({len(shape) for shape in shapes}) > 1:
        return None
    scalar = max((each.scalar for each in types), key=_SCALARS.index)
    return Numeric(scalar, tuple(map(min, zip(*shapes, strict=True))))


def literal_type(word: str) -> Numeric:
    word = word.lower()
    if not word.startswith("0x") and re.search(r"[.efh]", word):
        return Numeric("double" if word.endswith(("l", "lf")) else "float")
    return Numeric(("uint" if "u" in word else "int") + "64_t" * ("ll" in word))


def element_of(type_: DataType) -> DataType:
    if isinstance(type_, Numeric):
        return Numeric(type_.scalar, type_.shape[1:])
    return type_.element if isinstance(type_, Container) else None


def holds_only_numbers(type_: DataType) -> bool:
    if isinstance(type_, Namespace):
        return all(each.type is not type_ and holds_only_numbers(each.type) for each in type_.variables.values())
    return not type_.name and holds_only_numbers(type_.element) if isinstance(type_, Container) else type_ is not None


def matrix_swizzle(name: str) -> list[tuple[int, int]]:
    """The rows and columns of `_m00_m11`, or of `_11_22`, which counts from 1."""
    return [(int(r) - (not m), int(c) - (not m)) for m, r, c in re.findall(r"_(m?)(\d)(\d)", name)]


def member_of(type_: DataType, name: str) -> DataType:
    if isinstance(type_, Namespace):
        return type_.variables.get(name, Symbol(None)).type
    if isinstance(type_, Container):
        return Container(type_) if name in ("mips", "sample") else None
    if type_ is None:
        return None
    count = len(matrix_swizzle(name) if type_.is_matrix else name)
    return Numeric(type_.scalar, (count,) * (count > 1)) if 0 < count <= 4 else None


def method_result(owner: Container, name: str) -> DataType:
    if "ByteAddress" in owner.name:
        return numeric(name.replace("Load", "uint"))
    if name.startswith(("SampleCmp", "CalculateLevel")):
        return Numeric("float")
    if name.startswith("Gather") and isinstance(owner.element, Numeric):
        return Numeric(owner.element.scalar, (4,))
    if name.endswith("Counter"):
        return Numeric("uint")
    return owner.element if name.startswith(("Sample", "Load", "Consume", "SubpassLoad")) else None


def overload_result(signatures: Sequence[Signature], arguments: Sequence[DataType]) -> DataType:
    """The result of the closest overloads, if they agree."""

    def distance(signature: Signature) -> tuple[bool, int, int]:
        pairs = [(a, b) for a, b in zip(signature.parameters, arguments, strict=False) if a != b]
        alike = sum(isinstance(a, Numeric) and isinstance(b, Numeric) and a.shape == b.shape for a, b in pairs)
        return len(signature.parameters) != len(arguments), len(pairs) - alike, alike

    closest = min(map(distance, signatures))
    results = {each.result for each in signatures if None in arguments or distance(each) == closest}
    return results.pop() if len(results) == 1 else None
