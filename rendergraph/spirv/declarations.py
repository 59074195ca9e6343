"""What a preprocessed source says that its SPIR-V does not: unused names, registers, and which numbers were written."""

import re
from dataclasses import dataclass, field

_NOISE = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|^[ \t]*#[^\n]*', re.DOTALL | re.MULTILINE)
_REGISTER = re.compile(
    r"\b(\w+)\s*(?:\[[^\]]*\]\s*)*:\s*register\s*\(\s*([btsu])(\d+)\s*(?:,\s*space(\d+)\s*)?\)", re.IGNORECASE
)


@dataclass(frozen=True)
class Declarations:
    names: frozenset[str] = frozenset()  # of everything declared outside functions, and binding points
    registers: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)  # by resource name
    located: frozenset[str] = frozenset()  # GLSL's variables and blocks with an explicit location
    functions: frozenset[str] = frozenset()
    precompiled: bool = False  # there is no source, and every number counts as explicit


def binding_point(binding: int, set_: int) -> tuple[str, ...]:
    return (f"binding {binding}, set {set_}", *([f"binding {binding}"] if set_ == 0 else []))


def functions_in(source: str) -> frozenset[str]:
    """What follows a type and precedes a bracket. That holds with unbalanced braces too, which the compiler reports."""
    found = re.findall(r"(\b\w+|>)\s+(?=([A-Za-z_]\w*)\s*\()", _NOISE.sub(" ", source))
    return frozenset(name for before, name in found if before not in ("return", "else"))


def scan(source: str) -> Declarations:
    outline = _outside_functions(source)
    registers = {}
    for name, letter, number, space in _REGISTER.findall(outline):
        register, space = f"{letter.lower()}{int(number)}", int(space or 0)
        registers[name] = (f"{register}, space{space}", *([register] if space == 0 else []))
    names = _names(outline).union(*registers.values())
    for qualifiers in re.findall(r"\blayout\s*\(([^()]*)\)", outline):
        numbers = dict(re.findall(r"(\w+)\s*=\s*(\d+)", qualifiers))
        if "binding" in numbers:
            names.update(binding_point(int(numbers["binding"]), int(numbers.get("set", 0))))
    for binding, set_ in re.findall(r"vk\s*::\s*binding\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)", outline):
        names.update(binding_point(int(binding), int(set_ or 0)))
    placed = re.findall(r"\blayout\s*\([^()]*\blocation\b[^;{]*[;{]", outline)
    return Declarations(frozenset(names), registers, frozenset(_names("\n".join(placed))), functions_in(source))


def _names(outline: str) -> set[str]:
    count = 1
    while count:  # parameters, qualifiers, array lengths and template arguments
        outline, count = re.subn(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>;]*>", " ", outline)
    outline = re.sub(r"=[^;,]*|:\s*\w+", " ", outline)
    return set(re.findall(r"\b([A-Za-z_]\w*)\s*[;,{]", outline)) - {"in", "out", "uniform", "buffer"}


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
