"""Whether a device can run a program. Drivers take that on trust, and may crash where it is not so."""

from rendergraph.core.errors import DeviceError
from rendergraph.core.stages import STAGES
from rendergraph.spirv import Program
from rendergraph.vk.features import WANTED, spelled
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.registry import CAPABILITIES


def check_features(gpu: Gpu, program: Program, where: str) -> None:
    for info in (STAGES[code.stage] for code in program.stages):
        for feature in info.feature[1:]:
            gpu.require(feature, f"{where}: the {info.name} stage")
        if info.stores and any(each.writes and info.name in each.stages for each in program.resources):
            gpu.require(info.stores, f"{where}: writing from the {info.name} stage")
    for number in sorted(program.capabilities):
        name, ways = CAPABILITIES.get(number, (f"number {number}", None))
        _require_one(gpu, ways, f"{where} uses the SPIR-V capability {name}")


def _require_one(gpu: Gpu, ways: tuple[str, ...] | None, uses: str) -> None:
    if ways == () or gpu.adapter.features.intersection(ways or ()):
        return
    if usable := [spelled(way) for way in ways or () if way in WANTED]:
        raise DeviceError(
            f"{uses}, so it needs the feature {' or '.join(usable)}, which {gpu.adapter.info.name} lacks."
        )
    raise DeviceError(f"{uses}, which rendergraph does not support.")
