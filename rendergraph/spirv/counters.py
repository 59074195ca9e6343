"""Append and consume buffers, and the counters of structured buffers, spelled out in the source.

glslang's own hidden counters make invalid SPIR-V, Slang lacks IncrementCounter, and neither checks the buffer's end.
So each such buffer becomes a RWStructuredBuffer with a twin that holds its count. Lines keep their numbers.
"""

import re
from typing import NamedTuple

_SUFFIX = "_rgcount"
_FILE_END = "\0"
_NOISE = re.compile(r'//[^\n\0]*|/\*[^\0]*?\*/|"[^"\n]*"')
_USE = re.compile(r"\b(?:Append|Consume)StructuredBuffer\b|\b(?:In|De)crementCounter\b")
_DECLARATION = re.compile(
    r"\b(Append|Consume|RW)StructuredBuffer\s*<([^;(){}]*?)>\s*(\w+(?:\s*:\s*register\s*\([^()]*\))?)"
    r"((?:\s*,\s*\w+(?:\s*:\s*register\s*\([^()]*\))?)*\s*;|(?=\s*[,)]))"
)
_METHOD = re.compile(r"(?<![.\w])(\w+)\s*\.\s*(Append|Consume|IncrementCounter|DecrementCounter)\s*\(")
_LENGTH = "uint length, stride, at; {buffer}.GetDimensions(length, stride); "
# Each takes back a step that went too far, so that the count stays between 0 and the buffer's length.
_BODIES = {
    "Append": _LENGTH + "InterlockedAdd({count}, 1u, at); "
    "if (at < length) {buffer}[at] = rg_value; else InterlockedMin({count}, length);",
    "Consume": _LENGTH + "InterlockedAdd({count}, 0xFFFFFFFFu, at); if (at - 1u < length) return {buffer}[at - 1u]; "
    "if (int(at) <= 0) InterlockedAdd({count}, 1u); return ({type})0;",
    "IncrementCounter": "uint at; InterlockedAdd({count}, 1u, at); return at;",
    "DecrementCounter": "uint at; InterlockedAdd({count}, 0xFFFFFFFFu, at); return at - 1u;",
}
_METHODS = {"Append": ("Append",), "Consume": ("Consume",), "RW": ("IncrementCounter", "DecrementCounter")}


class _Parameter(NamedTuple):
    name: str
    body: range  # of its function, in the text
    tag: str  # tells its helpers from those of others with its name


def counted_buffer(name: str) -> str | None:
    """The buffer that a resource of this name is the counter of. The second spelling is that of DXC."""
    found = re.fullmatch(rf"(.+){_SUFFIX}|counter\.var\.(.+)", name)
    return found and (found[1] or found[2])


def with_counters(files: dict[str, str]) -> dict[str, str]:
    text = _FILE_END.join(files.values())
    code = _NOISE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)
    if not _USE.search(code) or text.count(_FILE_END) >= len(files):
        return files
    for start, end, new in sorted(_Rewriter(code).edits(), reverse=True):
        text = text[:start] + new + "\n" * text.count("\n", start, end) + text[end:]
    return dict(zip(files, text.split(_FILE_END), strict=True))


class _Rewriter:
    def __init__(self, code: str) -> None:
        self._code = code
        self._edits: list[tuple[int, int, str]] = []
        self._globals: set[str] = set()
        self._parameters: list[_Parameter] = []
        self._takers: set[tuple[str, int]] = set()  # functions, and the places at which they take such a buffer
        self._called = {found[2] for found in _METHOD.finditer(code)}

    def edits(self) -> list[tuple[int, int, str]]:
        for found in _DECLARATION.finditer(self._code):
            if self._called.intersection(_METHODS[found[1]]) or found[1] != "RW":
                (self._global if found[4] else self._parameter)(found)
        for found in _METHOD.finditer(self._code):
            self._method(found)
        for function, place in self._takers:
            for call in re.finditer(rf"\b{function}\s*\(", self._code):
                for start, end in self._arguments(call.end())[place : place + 1]:
                    name = self._code[start:end].strip()
                    if name in self._globals or self._parameter_at(name, start):
                        self._edits.append((end, end, f", {name}{_SUFFIX}"))
        return self._edits

    def _global(self, found: re.Match[str]) -> None:
        before = self._code[self._code.rfind(_FILE_END, 0, found.start()) + 1 : found.start()]
        if re.search(r"\bstruct\b[^;{}]*\{[^{}]*\Z", before):
            return
        names = re.findall(r"(?:^|,)\s*(\w+)", re.sub(r"\([^()]*\)", "", found[3] + found[4]))
        public = "public " if re.search(r"\bpublic\s*\Z", before) else ""
        added = (
            f" {public}RWStructuredBuffer<uint> {name}{_SUFFIX};{self._helpers(found, name, '', public)}"
            for name in names
        )
        self._globals.update(names)
        self._edits += [(*found.span(1), "RW"), (found.end(), found.end(), "".join(added))]

    def _parameter(self, found: re.Match[str]) -> None:
        code, name, tag = self._code, found[3], str(len(self._parameters))
        start = max(code.rfind(mark, 0, found.start()) for mark in (";", "}", "{", _FILE_END)) + 1
        head = re.compile(r"(?:\s*#.*)*\s*([^()]*?(\w+)\s*\()").match(code, start)
        if head is None:
            return
        parameters = self._arguments(head.end())
        self._takers.add((head[2], sum(end < found.start() for _, end in parameters)))
        self._edits += [
            (*found.span(1), "RW"),
            (found.end(), found.end(), f", RWStructuredBuffer<uint> {name}{_SUFFIX}"),
        ]
        if parameters and (body := re.compile(r"[^;{]*\{").match(code, parameters[-1][1])):
            end = max((end for _, end in self._arguments(body.end())), default=body.end())
            self._parameters.append(_Parameter(name, range(body.end(), end), tag))
            self._edits.append((head.start(1), head.start(1), self._helpers(found, name, tag, "") + " "))

    def _helpers(self, found: re.Match[str], name: str, tag: str, public: str) -> str:
        """The functions that stand for a buffer's methods. Those of a parameter take the buffer and its twin."""
        element = " ".join(found[2].split())
        buffers = [f"RWStructuredBuffer<{element} > {name}", f"RWStructuredBuffer<uint> {name}{_SUFFIX}"] * bool(tag)
        helpers = ""
        for method in (each for each in _METHODS[found[1]] if each in self._called):
            result = {"Append": "void", "Consume": element}.get(method, "uint")
            parameters = ", ".join(buffers + [f"{element} rg_value"] * (method == "Append"))
            body = re.sub(r"\b(length|stride|at)\b", r"rg_\1", _BODIES[method])
            body = body.format(buffer=name, count=f"{name}{_SUFFIX}[0]", type=element)
            helpers += f" {public}{result} rg_{method}{tag}_{name}({parameters}) {{ {body} }}"
        return helpers

    def _method(self, found: re.Match[str]) -> None:
        name, method = found.groups()
        if parameter := self._parameter_at(name, found.start()):
            buffers = f"{name}, {name}{_SUFFIX}" + ", " * (method == "Append")
            self._edits.append((*found.span(), f"rg_{method}{parameter.tag}_{name}({buffers}"))
        elif name in self._globals:
            self._edits.append((*found.span(), f"rg_{method}_{name}("))

    def _parameter_at(self, name: str, at: int) -> _Parameter | None:
        return next((each for each in self._parameters if each.name == name and at in each.body), None)

    def _arguments(self, start: int) -> list[tuple[int, int]]:
        """What lies between the commas, from just inside a bracket up to its partner."""
        spans, depth = [], 0
        for mark in re.compile(r"[][(){},]").finditer(self._code, start):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            if depth < 0 or (depth == 0 and mark[0] == ","):
                spans.append((start, mark.start()))
                start = mark.end()
            if depth < 0:
                return spans
        return []
