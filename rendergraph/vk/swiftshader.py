"""What SwiftShader, the software driver in Chromium, would get wrong or crash on."""

from rendergraph.vk.gpu import Gpu


def drives(gpu: Gpu) -> bool:
    return gpu.adapter.info.name.startswith("SwiftShader")


def blits_blocks_wrongly(gpu: Gpu) -> bool:
    """It decodes a compressed image only when a shader is about to sample it, so a blit reads stale texels."""
    return drives(gpu)
