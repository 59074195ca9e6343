"""What a preprocessed source says that its SPIR-V does not: unused names, registers, and which numbers were written."""

import re
from collections.abc import Iterator
from dataclasses import field

from rendergraph.core.records import record
from rendergraph.spirv.entries import find_marks
from rendergraph.spirv.interface import Language

_NOISE = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|^[ \t]*#[^\n]*', re.DOTALL | re.MULTILINE)
_REGISTER = re.compile(
    r"\b(\w+)\s*(?:\[[^\]]*\]\s*)*:\s*register\s*\(\s*([btsu])(\d+)\s*(?:,\s*space(\d+)\s*)?\)", re.IGNORECASE
)
_LOCATED = re.compile(r"vk\s*::\s*location\s*\([^()]*\)\s*\]\s*\](?:\s*\[\s*\[[^\]]*\]\s*\])*[\w\s]*?(\w+)\s*[:;,)\[]")
_UNSIZED = re.compile(r"(\w+)\s*\[\s*\]\s*[:;,]")
_DECLARATOR = re.compile(r"\s*(?:\w+\s*[;,:=\[]|[;,])")  # what may follow a closing brace within one declaration
# Words that make a global of HLSL or Slang something other than a uniform.
_NOT_UNIFORM = re.compile(
    r"\b(?:static|groupshared|typedef|typealias|import|module|using|enum|interface|extension)\b|\bconst\b.*=", re.DOTALL
)


@record
class Declarations:
    names: frozenset[str] = frozenset()  # of uniforms, resources and their members, and binding points
    registers: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)  # by resource name
    located: frozenset[str] = frozenset()  # variables, members and blocks with an explicit location
    functions: frozenset[str] = frozenset()
    untyped: frozenset[str] = frozenset()  # ByteAddressBuffers, which look like arrays of uint in SPIR-V
    precompiled: bool = False  # there is no source, and every number counts as explicit
    marks: dict[str, str] = field(default_factory=dict, hash=False)  # the stage in [shader("...")], by function
    states: dict[str, str] = field(default_factory=dict, hash=False)  # the text of samplers' state blocks, by name
    nonuniform: bool = False  # HLSL that says NonUniformResourceIndex
    unsized: frozenset[str] = frozenset()  # arrays that are declared with no length
    uncorrected: bool = False  # baked before HLSL's text was corrected
    uncorrected_lit: bool = False  # and it calls lit


def binding_point(binding: int, set_: int) -> tuple[str, ...]:
    return (f"binding {binding}, set {set_}", *([f"binding {binding}"] if set_ == 0 else []))


def functions_in(source: str) -> frozenset[str]:
    """What follows a type and precedes a bracket. That holds with unbalanced braces too, which the compiler reports."""
    found = re.findall(r"(\b\w+|>)\s+(?=([A-Za-z_]\w*)\s*\()", _NOISE.sub(" ", source))
    return frozenset(name for before, name in found if before not in ("return", "else"))


def scan(source: str, language: Language) -> Declarations:
    outline = _outside_functions(source)
    registers = {}
    for name, letter, number, space in _REGISTER.findall(outline):
        register, space = f"{letter.lower()}{int(number)}", int(space or 0)
        registers[name] = (f"{register}, space{space}", *([register] if space == 0 else []))
    names = _bindable(outline, language).union(*registers.values())
    for qualifiers in re.findall(r"\blayout\s*\(([^()]*)\)", outline):
        numbers = dict(re.findall(r"(\w+)\s*=\s*(\d+)", qualifiers))
        if "binding" in numbers:
            names.update(binding_point(int(numbers["binding"]), int(numbers.get("set", 0))))
    for binding, set_ in re.findall(r"vk\s*::\s*binding\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)", outline):
        names.update(binding_point(int(binding), int(set_ or 0)))
    placed = re.findall(r"\blayout\s*\([^()]*\blocation\b[^;{]*[;{]", outline)
    untyped = _names("".join(re.findall(r"ByteAddressBuffer\b([^;@]*;)", outline)))
    located = _names("\n".join(placed)).union(_LOCATED.findall(outline))
    return Declarations(
        frozenset(names),
        registers,
        frozenset(located),
        functions_in(source),
        frozenset(untyped),
        marks=find_marks(source),
        unsized=frozenset(_UNSIZED.findall(re.sub(r"\{[^{}]*\}", " ", outline))),
        nonuniform=language == "hlsl" and "NonUniformResourceIndex" in source,
    )


def _bindable(outline: str, language: Language) -> set[str]:
    """The names of uniforms and resources, and of the members of the structs that they are made of."""
    types: dict[str, str] = {}
    pending = []
    for statement in _statements(outline):
        plain = _without_brackets(statement)
        head = plain.partition("{")[0]
        struct = re.search(r"\bstruct\s+(\w+)", head)
        if struct:
            types[struct[1]] = statement
        if "typedef" in head.split():
            types.update(dict.fromkeys(_names(plain.rpartition("}")[2]), statement))
        if language == "glsl":
            is_uniform = bool(re.search(r"\b(?:uniform|buffer)\b", head))
        else:
            is_prototype = "{" not in plain and "=" not in plain and _names(plain) <= functions_in(statement)
            is_type = struct and not _names(plain.rpartition("}")[2])
            is_uniform = not (is_prototype or is_type or _NOT_UNIFORM.search(head))
        if is_uniform:
            pending.append(statement)
    names: set[str] = set()
    while pending:
        statement = pending.pop()
        pending += [types.pop(word) for word in re.findall(r"\w+", statement) if word in types]
        names |= _names(re.sub(r"\bstatic\b[^;@]*[;@]|\bstruct\s+\w+|\btypedef\b[^{]*", " ", statement))
    return names


def _statements(outline: str) -> Iterator[str]:
    """Each global declaration, with its braces. Functions are left out, and namespaces are opened."""
    outline = re.sub(r"\bnamespace\s+[\w.:]+\s*\{", ";", outline)
    start = depth = 0
    for mark in re.finditer(r"[{};@]", outline):
        depth += (mark[0] == "{") - (mark[0] == "}")
        goes_on = mark[0] == "}" and depth == 0 and _DECLARATOR.match(outline, mark.end())
        if depth <= 0 and not goes_on:
            if depth == 0 and mark[0] != "@":
                yield outline[start : mark.end()]
            start, depth = mark.end(), 0


def _without_brackets(code: str) -> str:
    count = 1
    while count:  # parameters, qualifiers, array lengths and template arguments
        code, count = re.subn(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>;]*>", " ", code)
    return code


def _names(code: str) -> set[str]:
    code = re.sub(r"=\s*\{[^;]*|=[^;,]*|:\s*\w+", " ", _without_brackets(code))
    return set(re.findall(r"\b([A-Za-z_]\w*)\s*[;,{]", code)) - {"in", "out", "uniform", "buffer"}


def _outside_functions(source: str) -> str:
    """The source without comments, directives and the bodies of functions, each of which becomes `@`."""
    kept: list[str] = []
    depth = 0
    for piece in re.split(r"([{}])", _NOISE.sub(" ", source)):
        if depth:
            depth += (piece == "{") - (piece == "}")
        elif piece == "{" and _ends_signature(kept[-1]):
            kept.append("@")
            depth = 1
        else:
            kept.append(piece)
    return "".join(kept)


def _ends_signature(code: str) -> bool:
    code = code.rpartition(";")[2].rstrip()
    return bool(re.search(r"\)\s*(?::\s*\w+)?$", code)) and not re.search(r":\s*register\s*\([^()]*\)$", code)
