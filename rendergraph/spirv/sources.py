"""Reading a shader and its includes into a bundle that is the same wherever and however the files were saved.

A compiler sees only the bundle: files named by number, in plain UTF-8. So one digest covers all that it can read.
"""

import codecs
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from rendergraph.core.bundled import ROOT
from rendergraph.core.errors import ShaderError
from rendergraph.core.stages import STAGE_OF_SUFFIX, Stage
from rendergraph.spirv.interface import Language, Source

MAX_BYTES = 8 << 20
MAX_INCLUDE_DEPTH = 64
MAX_FILES = 1024

LANGUAGES: dict[str, Language] = {
    **dict.fromkeys((*STAGE_OF_SUFFIX, ".glsl"), "glsl"),
    **dict.fromkeys((".hlsl", ".fx"), "hlsl"),
    ".slang": "slang",
    ".spv": "spirv",
}
_CONTESTED = {".vs", ".fs", ".gs", ".tcs", ".tes", ".cs"}  # HLSL, C# and F# use them too
_VERSION = re.compile(r"^[ \t]*#[ \t]*version\b", re.MULTILINE)
_COMMENT = re.compile(r'("[^"\n]*")|//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">])?', re.MULTILINE)
_IMPORT = re.compile(r'^[ \t]*import[ \t]+(?:"([^"\n]+)"|([\w.]+))[ \t]*;', re.MULTILINE)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)
_LINE = re.compile(r"^[ \t]*#[ \t]*line\b.*", re.MULTILINE)

# glslang has no `#pragma once`, and follows a cycle of includes until memory runs out. A guarded header may be
# entered from within itself once, to no effect; a third level means that nothing guards it.
_GATE = """#if defined(RG_TWICE_{n})
#error {cycle}
#elif !defined(RG_INSIDE_{n})
#define RG_INSIDE_{n}
#include "{n}.src"
#undef RG_INSIDE_{n}
#else
#define RG_TWICE_{n}
#include "{n}.src"
#undef RG_TWICE_{n}
#endif
"""
_ONCE_GATE = '#pragma once\n#ifndef RG_ONCE_{n}\n#define RG_ONCE_{n}\n#include "{n}.src"\n#endif\n'


def language_of(path: Path) -> Language:
    """The language that a file's suffix stands for."""
    if path.suffix.lower() not in LANGUAGES:
        raise ShaderError(
            f"The suffix of {path} names no shader language. Use one of {', '.join(LANGUAGES)}, "
            'or say which it is: Shader(path, language="glsl"). For text, use Shader(source=...).'
        )
    if not is_shader(path):
        raise ShaderError(f'{path} has no #version line, as GLSL has. If it is HLSL, say language="hlsl".')
    is_hlsl = path.suffix.lower() in STAGE_OF_SUFFIX and os.path.isfile(path) and not _has_version(path)
    return "hlsl" if is_hlsl else LANGUAGES[path.suffix.lower()]


def is_shader(path: Path) -> bool:
    """Whether a file's name, or else its #version line, tells its language."""
    if path.suffix.lower() in _CONTESTED and os.path.isfile(path):
        return _has_version(path)
    return path.suffix.lower() in LANGUAGES


def _has_version(path: Path) -> bool:
    return bool(_VERSION.search(_COMMENT.sub(" ", _read_text(path).replace("\r", "\n"))))


def glsl_stage(path: Path) -> Stage | None:
    """The stage that "blur.frag" or "blur.frag.glsl" stands for."""
    return next(
        (STAGE_OF_SUFFIX[s] for s in map(str.lower, reversed(path.suffixes[-2:])) if s in STAGE_OF_SUFFIX), None
    )


def label_of(source: Source) -> str:
    return source.path.name if source.path else f"<{source.language} source>"


def folder_of(source: Source) -> Path:
    return source.path.parent if source.path else source.folder or Path.cwd()


def read_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise ShaderError(f"Cannot read the shader {path}: it is not a file.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ShaderError(f"Cannot read the shader {path}: {getattr(error, 'strerror', error)}.") from None
    if len(data) > MAX_BYTES:
        raise ShaderError(f"The shader {path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    return data


def _read_text(path: Path) -> str:
    data = read_bytes(path)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as Visual Studio may save a shader
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


@dataclass
class Bundle:
    label: str
    files: dict[str, str] = field(default_factory=dict)  # what the compiler reads, starting from "0.src"
    paths: list[Path | None] = field(default_factory=list)  # by number
    named: set[Path] = field(default_factory=set)  # the includes, with no link on the way resolved
    originals: list[str] = field(default_factory=list)
    problems: list[tuple[int, int, str]] = field(default_factory=list)  # includes that fail if they are reached

    def error(self, number: int, line: int, message: str) -> str:
        """A message with the file, the line and its text."""
        if problem := re.search(r"RG_PROBLEM_(\d+)", message):
            number, line, message = self.problems[int(problem[1])]
        message = re.sub(r"\b(\d+)\.(?:src|inc)\b", lambda name: self._name(int(name[1])), message)
        lines = self.originals[number].split("\n")
        shown = f"\n    {lines[line - 1].strip()[:200]}" if 0 < line <= len(lines) else ""
        return f"{self._name(number)}:{line}: {message}{shown}"

    def _name(self, number: int) -> str:
        return str(self.paths[number] or self.label)


def gather(source: Source) -> Bundle:
    """Follow every include, whatever conditions surround it."""
    gatherer = _Gatherer(source)
    text = source.text if source.text is not None else _read_text(source.path or Path())
    gatherer.add(source.path, text, ())
    return gatherer.bundle


class _Gatherer:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.bundle = Bundle(label_of(source))
        self.size = 0

    def add(self, path: Path | None, text: str, parents: tuple[int, ...]) -> int:
        bundle, number = self.bundle, len(self.bundle.paths)
        self.size += len(text)
        if self.size > MAX_BYTES or number >= MAX_FILES or len(parents) > MAX_INCLUDE_DEPTH:
            raise ShaderError(
                f"{bundle.label} is past a limit at {path or 'its text'}: with its includes, a shader may have "
                f"{MAX_BYTES >> 20} MiB in {MAX_FILES} files, nested {MAX_INCLUDE_DEPTH} deep."
            )
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        bundle.paths.append(path)
        bundle.originals.append(text)
        text = _COMMENT.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
        text, once = _ONCE.subn("", _LINE.sub("", text))
        bundle.files[f"{number}.inc"] = (_ONCE_GATE if once else '#include "{n}.src"\n').format(n=number)
        folder = path.parent if path else folder_of(self.source)
        lines = [line.rstrip() for line in text.rstrip().split("\n")]
        for index, line in enumerate(lines):
            if match := _INCLUDE.match(line):
                lines[index] = self._follow(folder, match[1], index + 1, (*parents, number), '#include "{}.inc"')
            elif self.source.language == "slang" and (match := _IMPORT.match(line)):
                name = (match[1] or match[2].replace(".", "/")).removesuffix(".slang") + ".slang"
                name = name if os.path.isfile(folder / name) else name.replace("_", "-")
                statement = self._follow(folder, name, index + 1, (*parents, number), "import module{};")
                lines[index] = statement + line[match.end() :]
        bundle.files[f"{number}.src"] = "\n".join(lines) + "\n"
        return number

    def _follow(self, folder: Path, name: str | None, line: int, parents: tuple[int, ...], statement: str) -> str:
        """The line that takes the place of an include or an import."""
        bundle = self.bundle
        if name is None:
            return "#error " + self._problem(
                parents[-1], line, "write the included file's name in quotes, not as a macro"
            )
        wanted = folder / name.replace("\\", "/")
        if not os.path.isfile(wanted) and name.startswith("rendergraph/"):
            wanted = ROOT / "shaders" / "include" / name.removeprefix("rendergraph/")
        if not os.path.isfile(wanted):
            return "#error " + self._problem(parents[-1], line, f'cannot find "{name}" in {folder}')
        path = wanted.resolve()
        bundle.named.add(wanted)
        number = bundle.paths.index(path) if path in bundle.paths else self.add(path, _read_text(path), parents)
        if number in parents and "RG_" not in bundle.files[f"{number}.inc"]:
            cycle = self._problem(parents[-1], line, f'"{name}" ends up including itself. Add #pragma once to it')
            bundle.files[f"{number}.inc"] = _GATE.format(n=number, cycle=cycle)
        if statement.startswith("import"):
            bundle.files[f"module{number}.slang"] = f'#include "{number}.src"\n'
        return statement.format(number)

    def _problem(self, number: int, line: int, message: str) -> str:
        self.bundle.problems.append((number, line, message + "."))
        return f"RG_PROBLEM_{len(self.bundle.problems) - 1}"
