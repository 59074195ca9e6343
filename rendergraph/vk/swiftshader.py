"""What SwiftShader, the software driver in Chromium, would get wrong or crash on."""

from rendergraph.vk.gpu import Gpu


def drives(gpu: Gpu) -> bool:
    return gpu.adapter.info.name.startswith("SwiftShader")


def prepares_images_for_draws_only(gpu: Gpu) -> bool:
    """It decodes compressed blocks, and joins a cube's faces, only for a draw: not a dispatch or a blit."""
    return drives(gpu)


def mishandles_computed_indices(gpu: Gpu) -> bool:
    """It crashes on an atomic outside an indexed image and on an indexed buffer's length, and mixes textures' sizes."""
    return drives(gpu)


def races_the_x_server(gpu: Gpu) -> bool:
    """It does not wait for the server to attach a swapchain's memory. If that goes first, Xlib ends the process."""
    return drives(gpu)
