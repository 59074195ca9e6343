"""The index of the view in a multiview pass."""

from functools import lru_cache

from rendergraph.spirv.interface import Program
from rendergraph.spirv.module import Module, UnsupportedError, reading
from rendergraph.spirv.patches import writes_output
from rendergraph.spirv.spec import Decoration, Op
from rendergraph.spirv.varyings import Port

_LAYER, _VIEW_INDEX = 9, 4440  # built-ins
_MULTI_VIEW = 4439  # the capability


def view_index_from_semantic(inputs: list[Port]) -> None:
    """Older versions of glslc take SV_ViewID for a vertex attribute or a varying."""
    for port in inputs:
        if port.semantic.upper() == "SV_VIEWID":
            module = port.module
            if module.pointee(port.variable).op != Op.TYPE_INT:
                raise UnsupportedError(f'"{port}" must be a uint, and a parameter of its own where inputs are arrays.')
            module.decorations[port.variable].clear()
            module.decorate(port.variable, Decoration.BUILT_IN, _VIEW_INDEX)
            if module.stage == "fragment":
                module.decorate(port.variable, Decoration.FLAT)
            module.require(_MULTI_VIEW)


@lru_cache(256)
def picks_layer(program: Program) -> bool:
    with reading(program.label):
        return any(writes_output(Module(code.spirv, code.stage, code.entry), _LAYER) for code in program.stages)
