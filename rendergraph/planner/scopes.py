"""The stages in which a use touches memory, and how."""

from rendergraph.core.accesses import Role
from rendergraph.core.stages import STAGES
from rendergraph.core.synchronisation import MemoryAccess, PipelineStage
from rendergraph.planner.model import DEPTH_LOCATION, Step, Use
from rendergraph.planner.steps import TARGETS

WRITES = int(
    MemoryAccess.COLOR_WRITE
    | MemoryAccess.DEPTH_WRITE
    | MemoryAccess.TRANSFER_WRITE
    | MemoryAccess.STORAGE_WRITE
    | MemoryAccess.STRUCTURE_WRITE
    | MemoryAccess.ANY_WRITE
)

_SHADERS = {stage: int(info.runs_in) for stage, info in STAGES.items()}
_SCOPES = {  # stages beside the shaders', the access of a read, the access of a write
    role: tuple(map(int, scope))
    for role, scope in {
        Role.COLOR: (PipelineStage.COLOR_OUTPUT, MemoryAccess.COLOR_READ, MemoryAccess.COLOR_WRITE),
        Role.DEPTH: (
            PipelineStage.EARLY_TESTS | PipelineStage.LATE_TESTS,
            MemoryAccess.DEPTH_READ,
            MemoryAccess.DEPTH_WRITE,
        ),
        Role.RESOLVE: (PipelineStage.COLOR_OUTPUT, 0, MemoryAccess.COLOR_WRITE),  # also for depth
        Role.SAMPLED: (0, MemoryAccess.SAMPLED_READ, 0),
        Role.STORAGE: (0, MemoryAccess.STORAGE_READ, MemoryAccess.STORAGE_WRITE),
        Role.UNIFORM: (0, MemoryAccess.UNIFORM_READ, 0),
        Role.VERTEX: (PipelineStage.VERTEX_INPUT, MemoryAccess.VERTEX_READ, 0),
        Role.INDEX: (PipelineStage.INDEX_INPUT, MemoryAccess.INDEX_READ, 0),
        Role.INDIRECT: (PipelineStage.INDIRECT, MemoryAccess.INDIRECT_READ, 0),
        Role.TRACED: (0, MemoryAccess.STRUCTURE_READ, 0),
        Role.BUILD_INPUT: (PipelineStage.BUILD, MemoryAccess.SHADER_READ, 0),
        Role.BUILT: (PipelineStage.BUILD, MemoryAccess.STRUCTURE_READ, MemoryAccess.STRUCTURE_WRITE),
        Role.COPY_FROM: (PipelineStage.TRANSFER, MemoryAccess.TRANSFER_READ, 0),
        Role.COPY_TO: (PipelineStage.TRANSFER, 0, MemoryAccess.TRANSFER_WRITE),
        Role.CLEAR: (PipelineStage.TRANSFER, 0, MemoryAccess.TRANSFER_WRITE),
        Role.CUSTOM: (PipelineStage.ALL_COMMANDS, MemoryAccess.ANY_READ, MemoryAccess.ANY_WRITE),
    }.items()
}


def scope_of(use: Use, step: Step) -> tuple[int, int]:
    stages, read, write = _SCOPES[use.role]
    for stage in use.stages:
        stages |= _SHADERS[stage]
    access = (read if (use.reads if use.role in TARGETS else use.observes) else 0) | (write if use.writes else 0)
    if (
        use.location == DEPTH_LOCATION
        and use.role is Role.DEPTH
        and any(u.role is Role.RESOLVE and u.location == use.location for u in step.uses)
    ):
        return stages | _SCOPES[Role.COLOR][0], access | _SCOPES[Role.COLOR][1]
    return stages, access
