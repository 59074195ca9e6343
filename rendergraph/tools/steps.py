"""The steps of `rendergraph apply`: from words on a command line to passes of a graph."""

import ast
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rendergraph import effects
from rendergraph.binding.kinds import recipes_of
from rendergraph.binding.names import is_declared, used_names
from rendergraph.core import bundled
from rendergraph.core.errors import Error, suggestion
from rendergraph.core.formats import FormatName
from rendergraph.effects.options import shader_values
from rendergraph.graph.graph import Graph, state_of
from rendergraph.graph.texture import Texture
from rendergraph.spirv import Program
from rendergraph.spirv.programs import build
from rendergraph.spirv.sources import LANGUAGES

ORIGINAL = "original"
_BETWEEN: FormatName = "rgba32f"  # of the images between steps
_SHADERS = bundled.ROOT / "shaders" / "tools"
EFFECTS: dict[str, Callable[..., str]] = {
    name: getattr(effects, name)
    for name in ("bloom", "color_grade", "fxaa", "gaussian_blur", "greyscale", "invert", "kernel", "tonemap")
}  # those that need nothing but a picture


class ApplyStep(NamedTuple):
    name: str  # of an effect, or the path of a shader
    values: dict[str, Any]


def parse(words: Sequence[str]) -> list[ApplyStep]:
    """A word NAME=VALUE belongs to the step before it."""
    steps: list[ApplyStep] = []
    for word in words:
        key, equals, text = word.partition("=")
        if word in EFFECTS or (Path(word).suffix.lower() in LANGUAGES and (not equals or Path(word).is_file())):
            steps.append(ApplyStep(word, {}))
        elif not equals:
            raise Error(f'"{word}" is not a shader file, NAME=VALUE or an effect. {suggestion(word, EFFECTS)}')
        elif not steps:
            raise Error(f'"{word}" must come after the effect or shader that it is for.')
        else:
            steps[-1].values[key] = _value(text)
    return steps


def options_of(effect: str) -> dict[str, Any]:
    """Each with its default, or `inspect.Parameter.empty`."""
    parameters = list(inspect.signature(EFFECTS[effect]).parameters.values())[2:]
    return {each.name: each.default for each in parameters if each.name not in ("target", "name")}


def add_steps(graph: Graph, steps: Sequence[ApplyStep], *, opaque: bool, shows_alpha: bool) -> bool:
    """Chain the steps from the image ORIGINAL to the output. Returns whether a shader wants `time`.

    `opaque` is about ORIGINAL. Unless the output `shows_alpha`, every colour is seen, and so counts in full.
    """
    source, timed = ORIGINAL, False
    for number, step in enumerate(steps, 1):
        target = graph.image(f"step {number}", _BETWEEN)
        if step.name in EFFECTS:
            _add_effect(graph, step, source, target, by_alpha=shows_alpha and not opaque)
        else:
            program = _add_shader(graph, step, source, target)
            timed |= any(("time",) in each.used for each in program.resources) and "time" not in step.values
            if program.components_at(0) < 4:
                target = _with_alpha(graph, target, source)
            else:
                opaque = False
        source = target
    graph.copy_pass("to the output", source, graph.output)
    return timed


def _add_effect(graph: Graph, step: ApplyStep, source: str, target: str, *, by_alpha: bool) -> None:
    options = options_of(step.name)
    if unknown := step.values.keys() - options.keys():
        key = min(unknown)
        raise Error(f'{step.name} has no option "{key}". {suggestion(key, options)}')
    for key in options.keys() - step.values.keys():
        if options[key] is inspect.Parameter.empty:
            raise Error(f"{step.name} needs {key}=VALUE after it.")
    if by_alpha and step.name in ("bloom", "fxaa", "gaussian_blur"):
        _add_premultiplied(graph, step, source, target)
    elif by_alpha and step.name == "kernel":  # whose weights may be negative or sum to 0, so no division undoes them
        bind = {"source": source, **shader_values("kernel", step.values)}
        graph.fullscreen_pass(target, _SHADERS / "kernel_by_alpha.frag", color=target, bind=bind)
    else:
        EFFECTS[step.name](graph, source, **step.values, target=target)


def _add_premultiplied(graph: Graph, step: ApplyStep, source: str, target: str) -> None:
    """Files hold straight alpha, but a pixel must give its neighbours only as much colour as it shows."""
    before, after = (graph.image(f"{target}, {part}", _BETWEEN) for part in ("premultiplied", "mixed"))
    graph.fullscreen_pass(before, _SHADERS / "premultiply.frag", color=before, bind={"source": source})
    EFFECTS[step.name](graph, before, **step.values, target=after)
    bind = {"source": source, "mixed": after, "only_adds_light": step.name == "bloom"}
    graph.fullscreen_pass(target, _SHADERS / "straighten.frag", color=target, bind=bind)


def _add_shader(graph: Graph, step: ApplyStep, source: str, target: str) -> Program:
    added = graph.fullscreen_pass(target, step.name, color=target)
    (program,) = build(list(recipes_of(state_of(graph).passes[-1])))
    textures = [each for each in program.resources if each.kind in ("texture", "combined")]
    for key, value in step.values.items():
        if not is_declared(key, program.declared):
            raise Error(f'{program.label} declares no "{key}". {suggestion(key, used_names(program))}')
        if isinstance(value, str) and not (Path(value).is_file() or any(key in each.keys for each in textures)):
            raise Error(f'{key}={value}: "{value}" is not a number, or numbers such as 1,0.5,0.')
        added[key] = Texture(value) if isinstance(value, str) else value
    inputs = [each.name for each in textures if not {ORIGINAL, *step.values}.intersection(each.keys)]
    if len(inputs) > 1:
        raise Error(f"{program.label} reads {' and '.join(inputs)}. One gets the picture; give the others NAME=FILE.")
    for name in inputs:
        added[name] = source
    return program


def _with_alpha(graph: Graph, colors: str, alpha: str) -> str:
    both, shader = graph.image(f"{colors}, with alpha", _BETWEEN), _SHADERS / "with_alpha.frag"
    graph.fullscreen_pass(both, shader, color=both, bind={"colors": colors, "alpha": alpha})
    return both


def _value(text: str) -> Any:
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    return text
