"""What SwiftShader, the software driver in Chromium, would get wrong or crash on."""

from rendergraph.vk.gpu import Gpu


def drives(gpu: Gpu) -> bool:
    return gpu.adapter.info.name.startswith("SwiftShader")


def prepares_images_for_draws_only(gpu: Gpu) -> bool:
    """It decodes compressed blocks, and joins a cube's faces, only for a draw: not a dispatch or a blit."""
    return drives(gpu)


def crashes_on_computed_indices(gpu: Gpu) -> bool:
    """Into an array of storage images, for an atomic outside the image; into one of buffers, for the length."""
    return drives(gpu)
