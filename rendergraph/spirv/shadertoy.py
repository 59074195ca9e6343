"""Shadertoy's shaders as OpenGL's GLSL. What is added to their text is no part of a baked file's key."""

import re
from collections.abc import Iterator, Mapping

from rendergraph.core.bundled import ROOT
from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.module import Module
from rendergraph.spirv.spec import Op, StorageClass
from rendergraph.spirv.units import Job

ENTRY = "mainImage"

_PRELUDE = ROOT / "shaders" / "builtin" / "shadertoy.glsl"
_CALL = """
void main() {{ {entry}(rg_color, gl_FragCoord.xy); }}
#ifdef {entry}
#undef {entry}
void {entry}();
#endif
"""  # The prototype shows that there is an entry point, where it was a macro.
_INPUTS = r"i(?:Resolution|Frame|Time|TimeDelta|FrameRate|Mouse|Date|SampleRate|Channel(?:[0-3]|Time|Resolution))"
# Other tools want the inputs declared, so files often do.
_DECLARED = re.compile(rf"\buniform[ \t]+(?:\w+p[ \t]+)?(\w+)[ \t]+({_INPUTS})[ \t]*(?:\[[ \t]*4[ \t]*\][ \t]*)?;")
_DESKTOP_HAS_NO_USE = re.compile(r"^[ \t]*#[ \t]*version\b.*|\bprecision[ \t]+\w+[ \t]+sampler2D[ \t]*;", re.MULTILINE)
_PRECISE_SAMPLER = re.compile(r"\b(?:low|medium|high)p[ \t]+(?=sampler2D\b)")
_TYPE = r"float|u?int|bool|[iub]?vec[234]|mat[234](?:x[234])?"
_BEFORE_DECLARATION = r"(?:[;:{}]|\bfor\s*\()(?=(?:\s|#.*\n)*(?:\w+p\s+)?"
_LENGTH = r"(?:\s*\[[^][;]+\])?"
_MEMBERS = re.compile(r"\b(?:struct|uniform)\s*\w*\s*\{[^{}]*\}")


def as_glsl(job: Job) -> dict[str, str]:
    """The job's files as a fragment shader. Lines keep their numbers."""
    files, entry, defines = job.bundle.files, job.entries[0].name, dict(job.source.defines)
    everything = "\n".join(files.values())
    declared = {name: type_ for type_, name in _DECLARED.findall(everything)}
    channels = {f"iChannel{n}": defines.get(f"iChannel{n}_type") or declared.get(f"iChannel{n}") for n in range(4)}
    head = [
        "#version 330",
        _PRELUDE.read_text("utf-8"),
        *(f"uniform {type_ or 'sampler2D'} {name};" for name, type_ in channels.items()),
        _channel_sizes(everything, channels),
        "#line 1\n",
    ]
    respelled = {name: _respell(text) for name, text in files.items()}
    return {**respelled, "0.src": "\n".join(head) + respelled["0.src"] + _CALL.format(entry=entry)}


def as_written(log: str) -> str:
    """A compiler's message, without the names that `as_glsl` brought in."""
    log = re.sub(r"structure\{[^{}]*\brg_texels\b[^{}]*\}", "sampler2D", log)
    log = log.replace("rg_zero_", "")
    return log.replace("rg_Picture", "sampler2D").replace("rg_FragCoord", "gl_FragCoord")


def with_initialisers(preprocessed: str) -> str:
    """WebGL starts every variable at zero, and short shaders count on it.

    One in a loop is zero in every turn, which SPIR-V's initialisers cannot express.
    """
    text, pieces, start = preprocessed, [], 0
    for (begin, end), type_ in sorted(dict(_without_initialiser(text)).items()):
        variable = text[begin:end]
        if variable.isidentifier() and re.fullmatch(_TYPE, type_):
            variable += f" = {type_}(0)"
        elif text.count("{", 0, begin) > text.count("}", 0, begin):
            # Other types have no zero to write, so they copy a twin that stays as `zero_variables` leaves it.
            twin = f"rg_zero_{variable}"
            variable = f"{' '.join(twin.split())}, {variable} = {twin.partition('[')[0].strip()}"
        pieces += [text[start:begin], variable]
        start = end
    return "".join(pieces) + text[start:]


def zero_variables(module: Module) -> None:
    """Those that `with_initialisers` left, and `out` parameters."""
    out = Emitter(module)
    for variable in module.variables(StorageClass.PRIVATE):
        zero = out.constant(Op.CONSTANT_NULL, module.pointee(variable).result)
        declaration = module.globals[variable] = module.globals.pop(variable)  # now after its constant
        declaration.args[3:] = declaration.args[3:] or [zero]
    for i in module.code():
        if i.op == Op.VARIABLE and len(i.args) == 3:
            i.args.append(out.constant(Op.CONSTANT_NULL, module.globals[i.args[0]].args[2]))


def _channel_sizes(text: str, channels: Mapping[str, str | None]) -> str:
    """Only the channels that may be asked for are measured, since those must be bound."""
    asked = set(re.findall(r"\biChannelResolution\b(?:\s*\[\s*(\d)\s*\])?", text))
    sizes = []
    for number, (name, type_) in enumerate(channels.items()):
        size = f"textureSize({name}, 0)" + ("" if type_ == "sampler3D" else ", 1")
        sizes.append(f"vec3({size if str(number) in asked or ('' in asked and name in text) else 0})")
    return f"vec3 iChannelResolution[4] = vec3[]({', '.join(sizes)});"


def _respell(text: str) -> str:
    text = _PRECISE_SAMPLER.sub("", _DESKTOP_HAS_NO_USE.sub("", _DECLARED.sub("", text)))
    return re.sub(r"\bGL_ES\b", "rg_GL_ES", text)  # glslang lets nobody define a name that starts with GL_


def _without_initialiser(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Such variables' places and types."""
    types = "|".join([_TYPE, *re.findall(r"\bstruct\s+(\w+)", text)])
    code = _MEMBERS.sub(lambda match: " " * len(match[0]), text)
    marks, bare = re.compile(r"[,;()\[\]{}#]"), re.compile(rf"\s*(\w+{_LENGTH})\s*[,;]")
    for declaration in re.finditer(rf"{_BEFORE_DECLARATION}((?:{types})\b{_LENGTH})\s*(\w+)\s*[,;=\[])", code):
        depth, start = 0, declaration.start(2)
        for mark in marks.finditer(code, start):
            depth += (mark[0] in "([") - (mark[0] in ")]")
            if mark[0] == "," and depth:
                continue
            if mark[0] in ",;":
                if name := bare.fullmatch(code, start, mark.end()):
                    yield name.span(1), declaration[1]
                start = mark.end()
            if mark[0] in ";{}#" or depth < 0:
                break
