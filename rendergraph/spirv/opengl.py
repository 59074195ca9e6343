"""OpenGL's GLSL: the spellings that glslang refuses, and what only OpenGL takes of the SPIR-V that it makes."""

import re
from collections.abc import Sequence

from rendergraph.core.stages import Stage
from rendergraph.spirv.declarations import functions_in
from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.loose_uniforms import gather_loose_uniforms
from rendergraph.spirv.module import Module, UnsupportedError
from rendergraph.spirv.patches import make_private
from rendergraph.spirv.spec import BuiltIn, Decoration, Mode, Op, StorageClass

ORIGIN_UPPER_LEFT = "origin_upper_left"  # a note in a module whose source asks for it

_VERSION = re.compile(r"\A(\s*)#[ \t]*version[ \t]+(\d+)[ \t]*(\w*)")
_OUTPUT = re.compile(r"\bout\s[^;()]*;")
_PACKING = re.compile(r"(\blayout\s*\([^()]*)\b(?:shared|packed)\b(?=[^()]*\)\s*(uniform|\w+))")
_OLD_LOOKUP = re.compile(r"\btexture(?:[123]D|Cube)(Proj)?(Lod)?(?=\s*\()")
_SET_ASIDE = "rg_variable_"  # before the name of a variable that would hide the lookup function of that name
_OLD_OUTPUT = re.compile(r"\bgl_FragColor\b|\bgl_FragData[ \t]*\[[ \t]*(\d)[ \t]*\]")
# Some drivers allow these in any version, so shaders use them without asking.
_TAKEN_FOR_GRANTED = (
    "GL_ARB_separate_shader_objects",
    "GL_ARB_shading_language_420pack",
    "GL_ARB_explicit_uniform_location",
)
_INDICES = {BuiltIn.VERTEX_ID: BuiltIn.VERTEX_INDEX, BuiltIn.INSTANCE_ID: BuiltIn.INSTANCE_INDEX}
_GLSL_SOURCES = 1, 2  # SPIR-V's numbers for ESSL and GLSL
# What Vulkan's rules say of a shader that was written for OpenGL's.
_SIGNS = re.compile(
    r"non-opaque uniforms|'gl_(?:VertexID|InstanceID|FragColor|FragData)'|'(?:shared|packed|atomic_uint|subroutine)'"
    r"|unexpected (?:SAMPLER|TEXTURE[123]D|TEXTURECUBE)\b|'sampler/image' : cannot construct"
)


def is_opengl_log(log: str) -> bool:
    return bool(_SIGNS.search(log))


def raise_version(text: str) -> str:
    """glslang makes SPIR-V only from 330 and 310 es on, which hold all of the earlier versions but for fixed functions.

    An ES shader's version must also be its first line.
    """
    match = _VERSION.match(text)
    if match is None:
        return text
    number, profile = int(match[2]), match[3]
    if profile == "es" and number >= 300:
        first = f"#version {max(number, 310)} es"
    elif profile == "compatibility" or number <= 130:
        first = f"#version {max(number, 330)}"
    else:
        return text
    return first + "\n" * match[1].count("\n") + re.sub(r"\b__VERSION__\b", match[2], text[match.end() :])


def respell(files: dict[str, str], stage: Stage) -> dict[str, str]:
    """A bundle's files, as glslang takes them for OpenGL. Lines keep their numbers."""
    everything = "".join(files.values())
    own = {*functions_in(everything), *re.findall(r"#[ \t]*define[ \t]+(\w+)", everything)}
    declares_outputs = stage == "fragment" and not _OUTPUT.search(everything)
    files = _without_hiding(files, everything)
    files = {name: _respell_words(text, own, declares_outputs) for name, text in files.items()}
    main = raise_version(files["0.src"])
    if match := _VERSION.match(main):
        is_desktop = match[3] != "es"
        lines = [f"{match[1]}#version 330" if is_desktop and int(match[2]) < 330 else match[0]]
        lines += [f"#extension {name} : enable" for name in _TAKEN_FOR_GRANTED if is_desktop]
        locations = {int(index or 0) for index in _OLD_OUTPUT.findall(everything) if declares_outputs}
        lines += [f"layout(location = {n}) out highp vec4 FragData_{n};" for n in sorted(locations)]
        main = "\n".join([*lines, f"#line {match[1].count(chr(10)) + 2}"]) + main[match.end() :]
    return {**files, "0.src": main}


def as_written(text: str) -> str:
    """A name or a compiler's message, without what `respell` added to variables' names."""
    return text.replace(_SET_ASIDE, "")


def _without_hiding(files: dict[str, str], everything: str) -> dict[str, str]:
    """Old GLSL may call a variable `texture`, which is what `texture2D` is about to become."""
    for lookup in {match.expand(r"texture\1\2") for match in _OLD_LOOKUP.finditer(everything)}:
        if re.search(rf"\b{lookup}\s*[,;=)\[]", everything):
            files = {name: re.sub(rf"\b{lookup}\b(?!\s*\()", _SET_ASIDE + lookup, text) for name, text in files.items()}
    return files


def _respell_words(text: str, own: set[str], renames_outputs: bool) -> str:
    """`own` are the functions and macros that the source defines."""
    text = _OLD_LOOKUP.sub(lambda match: match[0] if match[0] in own else match.expand(r"texture\1\2"), text)
    text = re.sub(r"\bgl_(Vertex|Instance)Index\b", r"gl_\1ID", text)
    if renames_outputs:
        text = _OLD_OUTPUT.sub(lambda match: f"FragData_{int(match[1] or 0)}", text)
    text = re.sub(r"\bgl_FragData\b", "gl_FragData_with_a_variable_index", text)  # which gets no location
    return _PACKING.sub(lambda match: match[1] + ("std140" if match[2] == "uniform" else "std430"), text)


def from_opengl(module: Module) -> None:
    """Leaves alone what was compiled for Vulkan, but for samplers inside structs."""
    if module.variables(StorageClass.ATOMIC_COUNTER):
        raise UnsupportedError("Vulkan has no atomic_uint. Use atomicAdd on a uint in a buffer block.")
    if not module.like_hlsl:
        gather_loose_uniforms(module)
    for variable in module.variables(StorageClass.UNIFORM_CONSTANT, StorageClass.UNIFORM):
        module.undecorate(variable, Decoration.LOCATION)
    for variable in module.variables(StorageClass.INPUT):
        if (builtin := module.number(variable, Decoration.BUILT_IN)) in _INDICES and module.stage == "vertex":
            module.decorate(variable, Decoration.BUILT_IN, _INDICES[builtin])
    for mode in list(module.modes):
        if mode.args[1] == Mode.ORIGIN_LOWER_LEFT:  # the graph's space decides
            mode.args[1] = Mode.ORIGIN_UPPER_LEFT
        elif mode.args[1] == Mode.PIXEL_CENTER_INTEGER:
            module.modes.remove(mode)
            change_input(module, BuiltIn.FRAG_COORD, scale=(1, 1, 1, 1), offset=(-0.5, -0.5, 0, 0))


def zero_unwritten_outputs(module: Module) -> None:
    """OpenGL links a varying that is declared and never written. Vulkan's GLSL starts at version 450."""
    is_old = any(i.op == Op.SOURCE and i.args[0] in _GLSL_SOURCES and i.args[1] < 450 for i in module.sources)
    if is_old and module.info.positions:
        out, mentioned = Emitter(module), {id_ for i in module.code() for id_ in i.ids()}
        for variable in module.variables(StorageClass.OUTPUT):
            if variable not in mentioned and module.number(variable, Decoration.LOCATION) is not None:
                out.store(variable, out.constant(Op.CONSTANT_NULL, module.pointee(variable).result))
        module.prepend(out.code)


def full_precision(module: Module) -> None:
    """Desktop OpenGL and WebGL on a desktop ignore `mediump`, and shaders have come to rely on that."""
    for target in module.decorations:
        module.undecorate(target, Decoration.RELAXED_PRECISION)


def change_input(module: Module, builtin: int, *, scale: Sequence[float], offset: Sequence[float]) -> None:
    """Let the code see a built-in vector times `scale` plus `offset`."""
    for seen in module.variables(StorageClass.INPUT):
        if module.number(seen, Decoration.BUILT_IN) == builtin:
            out, vector = Emitter(module), module.pointee(seen).result
            raw = module.declare(Op.VARIABLE, module.globals[seen].args[0], StorageClass.INPUT)
            module.decorate(raw, Decoration.BUILT_IN, builtin)
            make_private(module, seen)
            value = out.value(Op.LOAD, vector, raw)
            for op, numbers in (Op.F_MUL, scale), (Op.F_ADD, offset):
                value = out.value(
                    op, vector, value, out.constant(Op.CONSTANT_COMPOSITE, vector, *map(out.real, numbers))
                )
            out.store(seen, value)
            module.prepend(out.code)
