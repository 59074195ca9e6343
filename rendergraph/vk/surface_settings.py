"""What to ask of a swapchain, out of all that a surface may offer. Little of that is guaranteed."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rendergraph.core.checks import Size
from rendergraph.core.errors import DeviceError
from rendergraph.vk.api import Raw, vk

_EIGHT_BITS = ("B8G8R8A8_{}", "R8G8B8A8_{}", "A8B8G8R8_{}_PACK32")
_OTHERS = (
    *("A2B10G10R10_UNORM_PACK32", "A2R10G10B10_UNORM_PACK32", "R16G16B16A16_UNORM", "R16G16B16A16_SFLOAT"),
    *("R5G6B5_UNORM_PACK16", "B5G6R5_UNORM_PACK16"),
)
_IDENTITY, _INHERITED = 0x1, 0x100  # between them: three quarter turns, then a mirror with none to three
_OPAQUE = 0x1


class SurfaceSettings(NamedTuple):
    extent: Size
    images: int
    format: int
    is_srgb: bool  # whether writes to that format are encoded
    usage: int
    transform: int
    composite_alpha: int
    present_mode: int

    @property
    def turn(self) -> tuple[int, bool]:
        return turn_of(self.transform)


def turn_of(transform: int) -> tuple[int, bool]:
    """The clockwise quarter turns that a picture needs, and whether it is mirrored before them."""
    index = 0 if transform == _INHERITED else transform.bit_length() - 1
    return index % 4, index >= 4


def choose_settings(
    can: Raw, formats: Sequence[int], blittable: Collection[int], modes: Collection[int], size: Size, srgb: bool
) -> SurfaceSettings | None:
    """None while the window has no area. `formats` are those in the sRGB colour space, and `modes` the wanted ones.

    The usage is a transfer's where a blit gives the right picture, and otherwise an attachment's, which all have.
    """
    # The system turns the picture for a rotated display, unless it offers no way to leave that to it.
    transform = next((each for each in (_IDENTITY, _INHERITED) if can.supportedTransforms & each), can.currentTransform)
    width, height = size[::-1] if turn_of(transform)[0] % 2 else size
    low, high = can.minImageExtent, can.maxImageExtent  # both are the current extent, where the system sets one
    extent = min(max(width, low.width), high.width), min(max(height, low.height), high.height)
    if 0 in extent:
        return None
    format, is_srgb = _format(formats, srgb)
    alpha = can.supportedCompositeAlpha & -can.supportedCompositeAlpha  # opaque, if it is there
    blits = (
        can.supportedUsageFlags & vk.IMAGE_USAGE_TRANSFER_DST_BIT
        and format in blittable
        and (is_srgb, alpha, turn_of(transform)) == (srgb, _OPAQUE, (0, False))
    )
    return SurfaceSettings(
        extent=extent,
        images=min(can.minImageCount + 1, can.maxImageCount or 99),
        format=format,
        is_srgb=is_srgb,
        usage=vk.IMAGE_USAGE_TRANSFER_DST_BIT if blits else vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
        transform=transform,
        composite_alpha=alpha,
        present_mode=next(iter(modes), vk.PRESENT_MODE_FIFO_KHR),
    )


def _format(offered: Sequence[int], srgb: bool) -> tuple[int, bool]:
    encodings = ("SRGB", "UNORM") if srgb else ("UNORM", "SRGB")
    for name in (*(order.format(each) for each in encodings for order in _EIGHT_BITS), *_OTHERS):
        if (format := getattr(vk, "FORMAT_" + name)) in offered:
            return format, "SRGB" in name
    names = ", ".join(vk.ffi.string(vk.ffi.cast("VkFormat", each)) for each in offered) or "none"
    raise DeviceError(f"The window has no RGB format of 8 to 16 bits in the sRGB colour space. It has: {names}.")
