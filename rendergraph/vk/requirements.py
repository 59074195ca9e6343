"""Whether a device can run a program: it must have each feature, and room for all that the stages take."""

from collections.abc import Collection, Iterable, Sequence

from rendergraph.core.errors import DeviceError
from rendergraph.core.stages import STAGES, StageInfo
from rendergraph.spirv import Code, Program
from rendergraph.spirv.footprint import Footprint, footprint_of
from rendergraph.vk.features import WANTED, spelled
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.limits import check_limits, check_size, program_demands, stage_demands
from rendergraph.vk.registry import CAPABILITIES, SPIRV_EXTENSIONS
from rendergraph.vk.tables import check_tables

_SUBGROUPS = frozenset(range(61, 69))  # the capabilities
_INTERPOLATION_FUNCTION = 52
_TESSELLATION_MODES = {25: ("tessellationIsolines", "isolines"), 10: ("tessellationPointMode", "point_mode")}


def check_program(gpu: Gpu, program: Program, codes: Sequence[Code], color_targets: int, where: str) -> None:
    """`codes` are its stages as the driver will get them."""
    require_stages(gpu, program, where)
    where = f"{where}: {program.label}"
    check_tables(gpu, program, color_targets, where)
    for code in codes:
        info, used = STAGES[code.stage], footprint_of(code, program.label)
        _check_features(gpu, info, used, where)
        if info.stores and any(each.writes and info.name in each.stages for each in program.resources):
            gpu.require(info.stores, f"{where}: writing from the {info.name} stage")
        check_limits(gpu, stage_demands(info.name, used), where)
        check_size(gpu, info.name, used, where)
    if count := sum(each.count for each in program.resources if each.kind == "structure"):
        most = gpu.adapter.properties_of(
            "AccelerationStructurePropertiesKHR"
        ).maxPerStageDescriptorAccelerationStructures
        gpu.within(count, most, f"{where}: the number of acceleration structures")
    check_limits(gpu, program_demands(program, color_targets), where)


def require_stages(gpu: Gpu, program: Program, where: str) -> None:
    for code in program.stages:
        for feature in STAGES[code.stage].feature[1:]:
            gpu.require(feature, f"{where}: {program.label}: the {code.stage} stage")


def supported(gpu: Gpu, capabilities: Iterable[int]) -> set[int]:
    """Those of some optional SPIR-V capabilities that the device has."""
    return {number for number in capabilities if _has_one(gpu, CAPABILITIES[number][1])}


def check_multiview(gpu: Gpu, views: int, stages: Collection[str], where: str) -> None:
    for stage, feature in ("geometry", "multiviewGeometryShader"), ("tess_control", "multiviewTessellationShader"):
        if stage in stages:
            gpu.require(feature, f"{where}: multiview=True with a {stage} stage")
    limits = gpu.adapter.properties_of("MultiviewProperties")
    gpu.within(views, min(limits.maxMultiviewViewCount, 32), f"{where}: the number of layers with multiview=True")


def _check_features(gpu: Gpu, info: StageInfo, used: Footprint, where: str) -> None:
    for number in sorted(used.capabilities):
        name, ways = CAPABILITIES.get(number, (f"number {number}", None))
        _require_one(gpu, ways, f"{where} uses the SPIR-V capability {name}")
    for name in sorted(used.extensions):
        _require_one(gpu, SPIRV_EXTENSIONS.get(name), f"{where} uses the SPIR-V extension {name}")
    if _INTERPOLATION_FUNCTION in used.capabilities:
        gpu.require("shaderSampleRateInterpolationFunctions", f"{where}: interpolating an input at another place")
    for mode, (feature, name) in _TESSELLATION_MODES.items():
        if mode in used.modes:
            gpu.require(feature, f"{where}: tessellating with {name}")
    if (
        used.capabilities & _SUBGROUPS
        and not gpu.adapter.properties_of("SubgroupProperties").supportedStages & info.bit
    ):
        raise DeviceError(
            f"{where}: {gpu.adapter.info.name} lacks subgroup operations in the {info.name} stage "
            "(subgroupSupportedStages). Move them to a compute pass."
        )


def _has_one(gpu: Gpu, ways: tuple[str, ...] | None) -> bool:
    return ways == () or not gpu.adapter.features.isdisjoint(ways or ())


def _require_one(gpu: Gpu, ways: tuple[str, ...] | None, uses: str) -> None:
    if _has_one(gpu, ways):
        return
    if usable := [spelled(way) for way in ways or () if way in WANTED]:
        raise DeviceError(f"{uses}, so it needs the feature {' or '.join(usable)}, {gpu.adapter.lacks(*usable)}")
    raise DeviceError(f"{uses}, which rendergraph does not support.")
