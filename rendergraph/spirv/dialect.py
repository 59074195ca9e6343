"""Spellings in HLSL that the compilers treat differently, rewritten to one that both take. Lines keep their numbers."""

import re
from itertools import count

from rendergraph.core.errors import ShaderError

_ATTRIBUTE = r"\[\s*\[\s*vk\s*::\s*builtin\s*\(\s*"
_BLEND_INDEX = re.compile(r"vk::location\s*\(\s*0\s*\)\s*(?:,|\]\]\s*\[\[)\s*vk::index\s*\(\s*([01])\s*\)")
_POINT_ATTRIBUTE = re.compile(
    _ATTRIBUTE + r'"(PointSize|PointCoord)"\s*\)\s*\]\]((?:\s*\w+\b)+)(?:\s*:\s*\w+)?(?=\s*[;,)])'
)
_STRUCT = re.compile(r"\bstruct\s+\w+\s*\{[^{}]*\}")
_LOCATION = re.compile(r"vk\s*::\s*location\s*\(\s*(\d+)")
_LOCATION_ATTRIBUTE = re.compile(r"\[\[\s*vk\s*::\s*location\s*\([^()]*\)\s*\]\]")
_WIDE_VARYING = re.compile(r"(?:\dx\d\s+\w+|\bmatrix\s+\w+|\w\s*\])\s*:\s*(?!SV_)\w+\s*;", re.IGNORECASE)
_PLAIN_VARYING = re.compile(r"(?<=[;{])(\s*)(?=\w[\w\s]*:\s*(?!SV_)\w+\s*;)", re.IGNORECASE)
_CONST_WITHOUT_VALUE = re.compile(r"(\bstatic\s+)?\bconst[ \t]+(\w[^;=(){}\n]*(?:register\s*\([^()]*\)\s*)?;)")


def respell(text: str) -> str:
    # glslc has no vk::index. A blend with src1 factors takes location 1 for its second source, as in Direct3D.
    text = _BLEND_INDEX.sub(lambda match: _in_place_of(match, f"vk::location({match[1]})"), text)
    text = _POINT_ATTRIBUTE.sub(lambda match: _in_place_of(match, f"{match[2]} : SV_{match[1]}"), text)
    # Slang refuses SV_PointSize in a struct that the fragment stage takes too. The linker gives PSIZE its meaning.
    text = re.sub(r"\bSV_PointSize\b", "PSIZE", text, flags=re.IGNORECASE)
    # `const float gain;` is a uniform, which glslc would fold to zero.
    text = _CONST_WITHOUT_VALUE.sub(lambda match: match[0] if match[1] else match[2], text)
    return _STRUCT.sub(lambda match: _locate_the_rest(match[0]), text)


def _locate_the_rest(struct: str) -> str:
    """Beside members with a vk::location, glslang numbers the others from 0, and then refuses the clash."""
    if _WIDE_VARYING.search(struct):  # it gives each element the location of the whole, so the semantics must do
        return _LOCATION_ATTRIBUTE.sub(lambda match: _in_place_of(match, ""), struct)
    taken = [int(number) for number in _LOCATION.findall(struct)]
    free = count(max(taken, default=0) + 1)
    return _PLAIN_VARYING.sub(lambda match: f"{match[1]}[[vk::location({next(free)})]] ", struct) if taken else struct


def refuse_builtin_attributes(preprocessed: str, label: str) -> None:
    """The compilers would ignore those that `respell` has left."""
    if found := re.search(_ATTRIBUTE + r"([^()]*)\)", preprocessed):
        raise ShaderError(
            f"{label}: [[vk::builtin({found[1].strip()})]] is not supported here. "
            "Use a semantic, such as SV_PointSize, SV_PointCoord or SV_InstanceID."
        )


def _in_place_of(match: re.Match[str], text: str) -> str:
    return text + "\n" * (match[0].count("\n") - text.count("\n"))
