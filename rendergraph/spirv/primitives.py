"""The stages that see whole primitives: what each takes, and what it gives to the next."""

from collections.abc import Sequence

from rendergraph.core.stages import LINES, POINTS, TRIANGLES, Primitive
from rendergraph.spirv.module import Module

_GEOMETRY_INPUTS = {  # by execution mode
    19: POINTS,
    20: LINES,
    21: Primitive("lines_adjacency", 4),
    22: TRIANGLES,
    23: Primitive("triangles_adjacency", 6),
}


def connect_primitives(modules: Sequence[Module]) -> Primitive | None:
    """What the topology must make, if that matters."""
    stages = {module.stage: module for module in modules}
    return _geometry_input(stages["geometry"]) if "geometry" in stages else None


def _geometry_input(module: Module) -> Primitive:
    (primitive,) = {_GEOMETRY_INPUTS[mode.args[1]] for mode in module.modes if mode.args[1] in _GEOMETRY_INPUTS}
    return primitive
