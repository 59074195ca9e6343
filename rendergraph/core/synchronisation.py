"""Stages, accesses and layouts. They have Vulkan's values, so a plan can be recorded as it stands."""

from enum import IntEnum, IntFlag


class PipelineStage(IntFlag):
    INDIRECT = 0x2
    VERTEX = 0x8
    TESS_CONTROL = 0x10
    TESS_EVALUATION = 0x20
    GEOMETRY = 0x40
    FRAGMENT = 0x80
    EARLY_TESTS = 0x100
    LATE_TESTS = 0x200
    COLOR_OUTPUT = 0x400
    COMPUTE = 0x800
    TRANSFER = 0x1000
    ALL_COMMANDS = 0x10000
    TASK = 0x80000
    MESH = 0x100000
    RAY_TRACING = 0x200000
    BUILD = 0x2000000  # of acceleration structures
    INDEX_INPUT = 1 << 36
    VERTEX_INPUT = 1 << 37


class MemoryAccess(IntFlag):
    INDIRECT_READ = 0x1
    INDEX_READ = 0x2
    VERTEX_READ = 0x4
    UNIFORM_READ = 0x8
    SHADER_READ = 0x20
    COLOR_READ = 0x80
    COLOR_WRITE = 0x100
    DEPTH_READ = 0x200
    DEPTH_WRITE = 0x400
    TRANSFER_READ = 0x800
    TRANSFER_WRITE = 0x1000
    ANY_READ = 0x8000
    ANY_WRITE = 0x10000
    STRUCTURE_READ = 0x200000
    STRUCTURE_WRITE = 0x400000
    SAMPLED_READ = 1 << 32
    STORAGE_READ = 1 << 33
    STORAGE_WRITE = 1 << 34


class Layout(IntEnum):
    UNDEFINED = 0  # also what a buffer has
    GENERAL = 1
    TRANSFER_SOURCE = 6
    TRANSFER_TARGET = 7
    DEPTH_READ_STENCIL_WRITE = 1000117000
    READ_ONLY = 1000314000
    ATTACHMENT = 1000314001
