"""The indices that the invocations of a subgroup have, on a driver whose subgroups have four.

Each is the same for the whole subgroup, so it can stand in for a constant where an array is too long to try them all.
"""

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.spec import Op

BROADCAST = 337
_LANES = 4
_SUBGROUP, _CAPABILITIES, _SINCE = 3, (61, 64), 0x10300


def lane_indices(out: Emitter, index: int, type_: int) -> list[int]:
    module, uint = out.module, out.module.declare_type(Op.TYPE_INT, 32, 0)
    module.version = max(module.version, _SINCE)
    for capability in _CAPABILITIES:
        module.require(capability)
    lanes = [out.constant(Op.CONSTANT, uint, lane) for lane in range(_LANES)]
    return [out.value(BROADCAST, type_, out.constant(Op.CONSTANT, uint, _SUBGROUP), index, lane) for lane in lanes]


def position_of(out: Emitter, index: int, among: list[int]) -> int:
    """Invocations with the same index get the same position, so that they keep their derivatives."""
    bool_, int_ = out.module.declare_type(Op.TYPE_BOOL), out.module.declare_type(Op.TYPE_INT, 32, 1)
    position = out.integer(0)
    for at, each in enumerate(among[1:], 1):
        position = out.value(Op.SELECT, int_, out.value(Op.I_EQUAL, bool_, index, each), out.integer(at), position)
    return position
