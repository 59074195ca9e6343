"""The state block in `SamplerState s { Filter = MIN_MAG_MIP_POINT; };`, which is that sampler's default."""

import re

# Direct3D 9 writes `sampler s = sampler_state { ... };`.
_DECLARATION = re.compile(
    r"(\b(?:Sampler(?:Comparison)?State|sampler(?:[123]D|CUBE)?)\s+(\w+)\s*(?:\[[^\]]*\]\s*)?"
    r"(?::\s*register\s*\([^()]*\)\s*)?)(?:=\s*sampler_state\s*)?\{((?:\s*\w+\s*=[^;{}]*;)*)\s*\}"
)


def find_states(text: str) -> dict[str, str]:
    """What is inside each sampler's block, by the sampler's name."""
    return {match[2]: re.sub(r"\s", "", match[3]) for match in _DECLARATION.finditer(text)}


def without_states(text: str) -> str:
    """glslc would skip the blocks, and Slang cannot parse them. Lines keep their numbers."""
    return _DECLARATION.sub(lambda match: match[1] + "\n" * match[0][len(match[1]) :].count("\n"), text)
