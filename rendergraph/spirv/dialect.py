"""Spellings in HLSL that the compilers treat differently, rewritten to one that both take. Lines keep their numbers."""

import re

from rendergraph.core.errors import ShaderError

_ATTRIBUTE = r"\[\s*\[\s*vk\s*::\s*builtin\s*\(\s*"
_POINT_ATTRIBUTE = re.compile(
    _ATTRIBUTE + r'"(PointSize|PointCoord)"\s*\)\s*\]\]((?:\s*\w+\b)+)(?:\s*:\s*\w+)?(?=\s*[;,)])'
)
_SAMPLER_STATE = re.compile(
    r"(\bSampler(?:Comparison)?State\s+\w+\s*(?::\s*register\s*\([^()]*\)\s*)?)\{(?:\s*\w+\s*=[^;{}]*;)*\s*\}"
)
_CONST_WITHOUT_VALUE = re.compile(r"(\bstatic\s+)?\bconst[ \t]+(\w[^;=(){}\n]*(?:register\s*\([^()]*\)\s*)?;)")


def respell(text: str) -> str:
    text = _POINT_ATTRIBUTE.sub(lambda match: _in_place_of(match, f"{match[2]} : SV_{match[1]}"), text)
    # Slang refuses SV_PointSize in a struct that the fragment stage takes too. The linker gives PSIZE its meaning.
    text = re.sub(r"\bSV_PointSize\b", "PSIZE", text, flags=re.IGNORECASE)
    # `const float gain;` is a uniform, which glslc would fold to zero.
    text = _CONST_WITHOUT_VALUE.sub(lambda match: match[0] if match[1] else match[2], text)
    # Only the effects framework reads a sampler's state block. Direct3D 11 and glslc skip it; Slang cannot parse it.
    return _SAMPLER_STATE.sub(lambda match: _in_place_of(match, match[1]), text)


def refuse_builtin_attributes(preprocessed: str, label: str) -> None:
    """The compilers would ignore those that `respell` has left."""
    if found := re.search(_ATTRIBUTE + r"([^()]*)\)", preprocessed):
        raise ShaderError(
            f"{label}: [[vk::builtin({found[1].strip()})]] is not supported here. "
            "Use a semantic, such as SV_PointSize, SV_PointCoord or SV_InstanceID."
        )


def _in_place_of(match: re.Match[str], text: str) -> str:
    return text + "\n" * (match[0].count("\n") - text.count("\n"))
