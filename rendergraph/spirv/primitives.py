"""The stages that see whole primitives: what each takes, and what it gives to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from rendergraph.core.stages import LINES, POINTS, TRIANGLES, PrimitiveKind
from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.patches import writes_output
from rendergraph.spirv.points import default_size
from rendergraph.spirv.spec import Decoration, Op, StorageClass
from rendergraph.spirv.varyings import is_per_vertex

_GEOMETRY_INPUTS = {  # by execution mode
    19: POINTS,
    20: LINES,
    21: PrimitiveKind("lines_adjacency", 4),
    22: TRIANGLES,
    23: PrimitiveKind("triangles_adjacency", 6),
}
_EQUAL, _CW, _CCW, _POINT_MODE, _ISOLINES, _OUTPUT_VERTICES = 1, 4, 5, 10, 25, 26  # execution modes
_OUTER_LEVELS, _INNER_LEVELS, _TESS_COORD = 11, 12, 13  # built-ins


class _Setting(NamedTuple):
    """A choice for the tessellator. Either stage may make it."""

    name: str
    options: dict[int, str]  # by execution mode
    example: str


_DOMAIN = _Setting("domain", {22: "triangles", 24: "quads", _ISOLINES: "isolines"}, '[domain("tri")]')
_SPACING = _Setting(
    "spacing", {_EQUAL: "equal", 2: "fractional_even", 3: "fractional_odd"}, '[partitioning("integer")]'
)
_WINDING = _Setting("winding", {_CW: "cw", _CCW: "ccw"}, '[outputtopology("triangle_cw")]')


def connect_primitives(modules: Sequence[Module]) -> PrimitiveKind | None:
    """What the topology must make, if that matters."""
    stages = {module.stage: module for module in modules}
    wanted = _geometry_input(stages["geometry"]) if "geometry" in stages else None
    if "tess_control" not in stages:
        return wanted
    control, evaluation = stages["tess_control"], stages["tess_evaluation"]
    made = _set_up_tessellator(control, evaluation)
    if wanted not in (None, made):
        raise UnsupportedError(
            f"the geometry shader takes {wanted and wanted.name}, but tessellation makes {made.name}."
        )
    if made == POINTS and not wanted:
        default_size(evaluation)
    _check_control_points(control, evaluation)
    return PrimitiveKind("patches", _patch_size(control))


def _geometry_input(module: Module) -> PrimitiveKind:
    (primitive,) = {_GEOMETRY_INPUTS[mode] for mode in _modes(module) if mode in _GEOMETRY_INPUTS}
    return primitive


def _modes(module: Module) -> dict[int, list[int]]:
    return {mode.args[1]: mode.args[2:] for mode in module.modes}


def _set_up_tessellator(control: Module, evaluation: Module) -> PrimitiveKind:
    """Leave each setting in the evaluation stage alone, where every driver finds it. Returns what comes out."""
    for module in (control, evaluation):
        _wind_as_its_language_does(module)
    for variable in evaluation.variables(StorageClass.INPUT):
        if evaluation.number(variable, Decoration.BUILT_IN) == _TESS_COORD:
            evaluation.undecorate(variable, Decoration.PATCH)  # which glslc gives to SV_DomainLocation
    domain = _agree(_DOMAIN, control, evaluation)
    points = any(_POINT_MODE in _modes(module) for module in (control, evaluation))
    made = POINTS if points else LINES if domain == _ISOLINES else TRIANGLES
    if evaluation.like_hlsl and _modes(control).keys() & _SPACING.options.keys():
        evaluation.modes = [mode for mode in evaluation.modes if mode.args[1] != _EQUAL]  # Slang's default
    chosen = [
        domain,
        _agree(_SPACING, control, evaluation, default=_EQUAL),
        _agree(_WINDING, control, evaluation, default=None if made == TRIANGLES else _CW),
        *[_POINT_MODE] * points,
    ]
    settings = {_POINT_MODE, *_DOMAIN.options, *_SPACING.options, *_WINDING.options}
    for module in (control, evaluation):
        module.modes = [mode for mode in module.modes if mode.args[1] not in settings]
    evaluation.modes += [Instruction(Op.EXECUTION_MODE, [evaluation.main, mode]) for mode in chosen]
    if not writes_output(control, _OUTER_LEVELS):
        raise UnsupportedError("the tess_control stage never writes SV_TessFactor or gl_TessLevelOuter.")
    if domain != _ISOLINES and not writes_output(control, _INNER_LEVELS):
        raise UnsupportedError("the tess_control stage never writes SV_InsideTessFactor or gl_TessLevelInner.")
    return made


def _wind_as_its_language_does(module: Module) -> None:
    """A patch keeps its winding with `triangle_cw` in Direct3D, as in Vulkan, and with `ccw` in OpenGL."""
    if not module.like_hlsl:
        for mode in module.modes:
            mode.args[1] = {_CW: _CCW, _CCW: _CW}.get(mode.args[1], mode.args[1])


def _agree(setting: _Setting, control: Module, evaluation: Module, default: int | None = None) -> int:
    found = [mode for module in (control, evaluation) for mode in _modes(module) if mode in setting.options]
    if len(set(found)) > 1:
        first, second = setting.options[found[0]], setting.options[found[-1]]
        values = "" if setting is _WINDING else f": {first} and {second}"
        raise UnsupportedError(f"the two tessellation stages differ in their {setting.name}{values}. Make them agree.")
    if found:
        return found[0]
    if default is None:
        raise UnsupportedError(f"no tessellation stage gives the {setting.name}. Add one, such as {setting.example}.")
    return default


def _check_control_points(control: Module, evaluation: Module) -> None:
    (written,) = _modes(control).get(_OUTPUT_VERTICES) or _modes(evaluation).get(_OUTPUT_VERTICES) or [0]
    if not written:
        raise UnsupportedError(
            "the tess_control stage does not say how many control points it makes. "
            "Add [outputcontrolpoints(3)] or layout(vertices = 3) out."
        )
    if (read := _patch_size(evaluation)) not in (0, written):
        raise UnsupportedError(
            f"the tess_evaluation stage takes {read} control points, and the tess_control stage makes {written}."
        )


def _patch_size(module: Module) -> int:
    """The length of an InputPatch or OutputPatch. GLSL's arrays have room for any patch, so they give 0."""
    for variable in module.variables(StorageClass.INPUT) if module.like_hlsl else ():
        type_, builtin = module.pointee(variable), module.number(variable, Decoration.BUILT_IN)
        if (
            type_.op == Op.TYPE_ARRAY
            and is_per_vertex(module, variable)
            and builtin not in (_OUTER_LEVELS, _INNER_LEVELS)
        ):
            return module.constant(type_.args[2])
    return 0
