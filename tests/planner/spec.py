"""What the Vulkan specification says of stages, accesses and layouts. Nothing here comes from the library."""

# VkPipelineStageFlagBits2
DRAW_INDIRECT, VERTEX_SHADER, GEOMETRY_SHADER, FRAGMENT_SHADER = 1 << 1, 1 << 3, 1 << 6, 1 << 7
EARLY_TESTS, LATE_TESTS, COLOR_OUTPUT, COMPUTE_SHADER, TRANSFER = 1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12
ALL_COMMANDS, INDEX_INPUT, ATTRIBUTE_INPUT = 1 << 16, 1 << 36, 1 << 37
SHADERS = {"vertex": VERTEX_SHADER, "geometry": GEOMETRY_SHADER, "fragment": FRAGMENT_SHADER, "compute": COMPUTE_SHADER}
SHADERS |= {"tess_control": 1 << 4, "tess_evaluation": 1 << 5, "task": 1 << 19, "mesh": 1 << 20}
RAY_TRACING, BUILD = 1 << 21, 1 << 25
SHADERS |= dict.fromkeys(("ray_generation", "miss", "closest_hit", "any_hit", "intersection", "callable"), RAY_TRACING)
ANY_SHADER, TESTS = sum(set(SHADERS.values())), EARLY_TESTS | LATE_TESTS

# VkAccessFlagBits2
INDIRECT_READ, INDEX_READ, ATTRIBUTE_READ, UNIFORM_READ = 1 << 0, 1 << 1, 1 << 2, 1 << 3
COLOR_READ, COLOR_WRITE, DEPTH_READ, DEPTH_WRITE = 1 << 7, 1 << 8, 1 << 9, 1 << 10
TRANSFER_READ, TRANSFER_WRITE, MEMORY_READ, MEMORY_WRITE = 1 << 11, 1 << 12, 1 << 15, 1 << 16
SAMPLED_READ, STORAGE_READ, STORAGE_WRITE = 1 << 32, 1 << 33, 1 << 34
SHADER_READ, STRUCTURE_READ, STRUCTURE_WRITE = 1 << 5, 1 << 21, 1 << 22
WRITES = STRUCTURE_WRITE | COLOR_WRITE | DEPTH_WRITE | TRANSFER_WRITE | STORAGE_WRITE | MEMORY_WRITE

SUPPORTED = {  # "Supported access types": a barrier that names an access must name one of its stages
    INDIRECT_READ: DRAW_INDIRECT,
    INDEX_READ: INDEX_INPUT,
    ATTRIBUTE_READ: ATTRIBUTE_INPUT,
    UNIFORM_READ | SAMPLED_READ | STORAGE_READ | STORAGE_WRITE: ANY_SHADER,
    SHADER_READ | STRUCTURE_READ: ANY_SHADER | BUILD,
    STRUCTURE_WRITE: BUILD,
    COLOR_READ | COLOR_WRITE: COLOR_OUTPUT,
    DEPTH_READ | DEPTH_WRITE: TESTS,
    TRANSFER_READ | TRANSFER_WRITE: TRANSFER,
}

# VkImageLayout
UNDEFINED, GENERAL, TRANSFER_SRC, TRANSFER_DST, PREINITIALIZED = 0, 1, 6, 7, 8
DEPTH_READ_ONLY_STENCIL_ATTACHMENT, READ_ONLY, ATTACHMENT = 1000117000, 1000314000, 1000314001

_FIXED = {
    "INDIRECT": (DRAW_INDIRECT, INDIRECT_READ),
    "INDEX": (INDEX_INPUT, INDEX_READ),
    "VERTEX": (ATTRIBUTE_INPUT, ATTRIBUTE_READ),
    "BUILD_INPUT": (BUILD, SHADER_READ),
    "BUILT": (BUILD, STRUCTURE_READ | STRUCTURE_WRITE),  # scratch memory too
    "COPY_TO": (TRANSFER, TRANSFER_WRITE),
    "CLEAR": (TRANSFER, TRANSFER_WRITE),
    "RESOLVE": (COLOR_OUTPUT, COLOR_WRITE),  # "for both color and depth/stencil attachments"
}


def touches(use, step):
    """The stages in which a use touches memory, and its accesses."""
    role, shaders = use.role.name, sum({SHADERS[stage] for stage in use.stages})
    loads = use.reads and not use.clear
    match role:
        case "COLOR":  # every load op but LOAD is a write, and so is every store op but NONE
            return COLOR_OUTPUT, COLOR_READ * loads | COLOR_WRITE
        case "DEPTH":
            resolved = any(other.role.name == "RESOLVE" and other.location == use.location for other in step.uses)
            access = DEPTH_READ * loads | DEPTH_WRITE * (use.writes or not loads)
            return TESTS | COLOR_OUTPUT * resolved, access | COLOR_READ * resolved
        case "SAMPLED":
            return shaders, SAMPLED_READ
        case "TRACED":
            return shaders, STRUCTURE_READ
        case "UNIFORM":
            return shaders, UNIFORM_READ
        case "STORAGE":
            return shaders, STORAGE_READ * use.observes | STORAGE_WRITE * use.writes
        case "CUSTOM":
            return ALL_COMMANDS, MEMORY_READ | MEMORY_WRITE * use.writes
        case "COPY_FROM":  # one that does not read only ends a change of layout
            return TRANSFER, TRANSFER_READ * use.reads
    return _FIXED[role]


def layouts_for(use):
    """The layouts in which an image may be used so."""
    match use.role.name:
        case "COLOR" | "RESOLVE":
            return GENERAL, ATTACHMENT
        case "DEPTH" if not use.writes:
            return GENERAL, ATTACHMENT, READ_ONLY, DEPTH_READ_ONLY_STENCIL_ATTACHMENT
        case "DEPTH":
            return GENERAL, ATTACHMENT, *[DEPTH_READ_ONLY_STENCIL_ATTACHMENT] * (use.stencil_only and not use.clear)
        case "SAMPLED":
            return GENERAL, READ_ONLY, *[DEPTH_READ_ONLY_STENCIL_ATTACHMENT] * (not (use.view and use.view.stencil))
        case "COPY_FROM":
            return GENERAL, TRANSFER_SRC
        case "COPY_TO" | "CLEAR":
            return GENERAL, TRANSFER_DST
    return (GENERAL,)
