"""The stages in which a use touches memory, and how."""

from rendergraph.binding.access import Role
from rendergraph.planner.model import Memory, Stage, Step, Use

WRITES = int(Memory.COLOR_WRITE | Memory.DEPTH_WRITE | Memory.TRANSFER_WRITE | Memory.STORAGE_WRITE | Memory.ANY_WRITE)

_SHADERS = {stage: int(Stage[stage.upper()]) for stage in ("vertex", "geometry", "fragment", "compute")}
_SCOPES = {  # stages beside the shaders', the access of a read, the access of a write
    role: tuple(map(int, scope))
    for role, scope in {
        Role.COLOR: (Stage.COLOR_OUTPUT, Memory.COLOR_READ, Memory.COLOR_WRITE),
        Role.DEPTH: (Stage.EARLY_TESTS | Stage.LATE_TESTS, Memory.DEPTH_READ, Memory.DEPTH_WRITE),
        Role.RESOLVE: (Stage.COLOR_OUTPUT, 0, Memory.COLOR_WRITE),  # also for depth
        Role.SAMPLED: (0, Memory.SAMPLED_READ, 0),
        Role.STORAGE: (0, Memory.STORAGE_READ, Memory.STORAGE_WRITE),
        Role.UNIFORM: (0, Memory.UNIFORM_READ, 0),
        Role.VERTEX: (Stage.VERTEX_INPUT, Memory.VERTEX_READ, 0),
        Role.INDEX: (Stage.INDEX_INPUT, Memory.INDEX_READ, 0),
        Role.INDIRECT: (Stage.INDIRECT, Memory.INDIRECT_READ, 0),
        Role.COPY_FROM: (Stage.TRANSFER, Memory.TRANSFER_READ, 0),
        Role.COPY_TO: (Stage.TRANSFER, 0, Memory.TRANSFER_WRITE),
        Role.CLEAR: (Stage.TRANSFER, 0, Memory.TRANSFER_WRITE),
        Role.CUSTOM: (Stage.ALL_COMMANDS, Memory.ANY_READ, Memory.ANY_WRITE),
    }.items()
}


def scope_of(use: Use, step: Step) -> tuple[int, int]:
    stages, read, write = _SCOPES[use.role]
    for stage in use.stages:
        stages |= _SHADERS[stage]
    is_target = use.role is Role.COLOR or use.role is Role.DEPTH
    access = (read if (use.reads if is_target else use.observes) else 0) | (write if use.writes else 0)
    if use.role is Role.DEPTH and any(u.role is Role.RESOLVE and u.location == use.location for u in step.uses):
        return stages | _SCOPES[Role.COLOR][0], access | _SCOPES[Role.COLOR][1]
    return stages, access
