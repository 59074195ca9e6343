"""Entry points that need no `entry=` though they lack the default name."""

import re
from collections.abc import Mapping, Set

from rendergraph.core.errors import ShaderError, quoted
from rendergraph.core.stages import STAGES, Stage

_MARKED = re.compile(
    r'\[\s*shader\s*\(\s*"(\w+)"\s*\)\s*\](?:\s*\[(?:[^\[\]]|\[[^\[\]]*\])*\])*[^;(){}\[\]]*?(\w+)\s*\('
)
_STAGE_OF_MARK: dict[str, Stage] = {"pixel": "fragment", **{info.slang: info.name for info in STAGES.values()}}


def find_marks(text: str) -> dict[str, str]:
    """The stage in `[shader("...")]`, by the name of the function that it precedes."""
    return {name: mark.lower() for mark, name in _MARKED.findall(text)}


def marked_entries(marks: Mapping[str, str]) -> list[tuple[Stage, str]]:
    return [(_STAGE_OF_MARK[mark], name) for name, mark in marks.items() if mark in _STAGE_OF_MARK]


def stand_in(
    stage: Stage, functions: Set[str], marks: Mapping[str, str], *, is_for_stage: bool, label: str
) -> str | None:
    """What takes the place of a stage's missing default entry. `is_for_stage`: the file is known to hold that stage."""
    marked = [name for each, name in marked_entries(marks) if each == stage]
    has_defaults = any(info.entry in functions for info in STAGES.values())
    if (
        has_defaults
        and stage not in ("vertex", "task", "mesh", "fragment")
        and not is_for_stage
        and not STAGES[stage].topology
    ):
        return None  # a pipeline is whole without it
    if len(marked) > 1:
        raise ShaderError(
            f"{label} marks several entry points for the {stage} stage: {quoted(marked)}. "
            f"Choose one with Shader(..., entry=){'' if is_for_stage else f', given as {stage}='}."
        )
    if marked:
        return marked[0]
    return "main" if is_for_stage and "main" in functions and "main" not in marks else None
