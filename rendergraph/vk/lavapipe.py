"""What Mesa's software driver would get wrong or crash on, so that it can be avoided or refused."""

import sys
from pathlib import Path

from rendergraph.core.errors import DeviceError
from rendergraph.vk.commands import Region
from rendergraph.vk.gpu import Gpu

_SPARE_MAPPINGS = 2000  # for the rest of the process, and for requests too small to be worth counting


def drives(gpu: Gpu) -> bool:
    return gpu.adapter.info.name.startswith("llvmpipe")


def _release(gpu: Gpu) -> int:
    """Mesa's major version. Early ones give 0."""
    return int(gpu.adapter.properties.driverVersion >> 22)


def keeps_draw_count(gpu: Gpu) -> bool:
    """It limits an indirect draw that has no count by the count of the last one that had."""
    return drives(gpu) and "drawIndirectCount" in gpu.adapter.features


def confuses_indexed_textures(gpu: Gpu) -> bool:
    """It takes one index into an array of textures for several pixels, and can crash beside another kind of texture."""
    return drives(gpu) and _release(gpu) < 24


def mixes_views(gpu: Gpu) -> bool:
    """In a rendering with several views, it draws what needs clipping into the layer of the first."""
    return drives(gpu) and _release(gpu) < 24


def idles_for_queries(gpu: Gpu) -> bool:
    """Asked for a query's result, it first waits for all frames, with no time limit."""
    return drives(gpu)


def waiting_kinds(gpu: Gpu) -> tuple[str, ...]:
    """It makes and destroys these under a lock that a running submission holds."""
    return ("Pipeline", "ImageView", "BufferView", "Sampler") if drives(gpu) and _release(gpu) >= 23 else ()


def maps_descriptor_sets(gpu: Gpu) -> bool:
    return drives(gpu) and _release(gpu) >= 23 and sys.platform == "linux"


def check_resolve(gpu: Gpu, source: Region, target: Region) -> None:
    """It resolves depth into the first mip and layer, whatever the view. Mesa 22 also ignores colour's layers."""
    depth, layer = source.image.format.depth, source.part.layer or target.part.layer
    if drives(gpu) and (layer or target.part.mip if depth else layer and _release(gpu) < 24):
        raise DeviceError(
            f"This lavapipe cannot resolve {source.image.name} from or into one layer or mip of several. "
            "Resolve all of it into an image of the same shape, and take the part from there with a copy_pass."
        )


def check_descriptor_sets(gpu: Gpu, count: int, where: str) -> None:
    """It maps memory for each set, and for each use of one with offsets, and crashes once Linux allows no more."""
    if count < _SPARE_MAPPINGS // 2 or not maps_descriptor_sets(gpu):
        return
    gpu.queue.wait(gpu.queue.submitted)  # a running frame holds its own
    most = int(Path("/proc/sys/vm/max_map_count").read_bytes())
    if Path("/proc/self/maps").read_bytes().count(b"\n") + count + _SPARE_MAPPINGS > most:
        raise DeviceError(
            f"{where}: lavapipe maps memory for each draw with values of its own, and Linux allows {most:,} mappings. "
            "Use draw_many, or raise the sysctl vm.max_map_count."
        )
