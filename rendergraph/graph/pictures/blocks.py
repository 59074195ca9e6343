"""Decodes compressed blocks, for devices that lack their format and for work on the host."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.formats import Format
from rendergraph.graph.pictures.eac import decode_eac

_PILLOW = {
    "bc1": (1, "RGBA"), "bc1_rgb": (1, "RGBA"), "bc2": (2, "RGBA"), "bc3": (3, "RGBA"),
    "bc4": (4, "L"), "bc5": (5, "RGB"), "bc7": (7, "RGBA"),
}  # fmt: skip
_TEXTURE2DDECODER = {
    "etc2_rgb": "etc2", "etc2_rgb_a1": "etc2a1", "etc2_rgba": "etc2a8", "atc_rgb": "atc_rgb4", "atc_rgba": "atc_rgba8",
}  # fmt: skip


def decode_blocks(blocks: Array, format: Format) -> Array:
    """One layer, of shape (rows, columns, bytes), as all the texels that its blocks cover."""
    name, data = format.name.removesuffix("_srgb"), blocks.tobytes()
    width, height = blocks.shape[1] * format.block[0], blocks.shape[0] * format.block[1]
    if name in _PILLOW:
        from PIL import Image

        number, mode = _PILLOW[name]
        image = Image.frombytes(mode, (width, height), data, "bcn", (number, ""))
        image = image.convert("RGB").convert("RGBA") if name == "bc1_rgb" else image
        return np.atleast_3d(np.asarray(image))[..., : format.channels]
    if name in ("bc4_snorm", "bc5_snorm"):
        return _signed_channels(blocks)
    if name.startswith("bc6h"):
        from imagecodecs import bcn_decode

        colour = np.reshape(
            bcn_decode(data, -6 if name == "bc6h_signed" else 6, shape=(height, width, 3)), (height, width, 3)
        )
        return np.dstack([colour, np.ones((height, width), np.float16)])
    if name.startswith("astc"):
        return _astc(data, width, height, format)
    if name == "atc_rgba_explicit":
        return _with_explicit_alpha(blocks, width, height)
    if name.startswith("eac"):
        return decode_eac(blocks, format.signed)
    return _mobile(name, data, width, height)[..., : format.channels]


def _astc(data: bytes, width: int, height: int, format: Format) -> Array:
    import astc_encoder as astc

    is_hdr = format.range is None
    profile = astc.ASTCProfile.HDR if is_hdr else astc.ASTCProfile.LDR_SRGB if format.srgb else astc.ASTCProfile.LDR
    context = astc.ASTCContext(astc.ASTCConfig(profile, *format.block, flags=astc.ASTCConfigFlags.DECOMPRESS_ONLY))
    image = astc.ASTCImage(astc.ASTCType.F16 if is_hdr else astc.ASTCType.U8, width, height)
    context.decompress(data, image, astc.ASTCSwizzle())
    return np.frombuffer(image.data or b"", format.dtype).reshape(height, width, 4)


def _mobile(name: str, data: bytes, width: int, height: int) -> Array:
    """This library also decodes ASTC, but crashes on a damaged block of it."""
    import texture2ddecoder

    if name.startswith("pvrtc"):
        bgra = texture2ddecoder.decode_pvrtc(data, width, height, name == "pvrtc_2bpp")
    else:
        bgra = getattr(texture2ddecoder, "decode_" + _TEXTURE2DDECODER[name])(data, width, height)
    return np.frombuffer(bgra, np.uint8).reshape(height, width, 4)[..., [2, 1, 0, 3]]


def _signed_channels(blocks: Array) -> Array:
    """Adding 128 to a block's two end points keeps their order, and makes it one without a sign."""
    from PIL import Image

    rows, columns, _ = blocks.shape
    channels = []
    for half in np.split(blocks.copy(), blocks.shape[2] // 8, axis=2):
        half[..., :2] ^= 0x80
        image = Image.frombytes("L", (columns * 4, rows * 4), half.tobytes(), "bcn", (4, ""))
        channels.append((np.asarray(image).clip(1) ^ 0x80).view(np.int8))
    return np.dstack(channels)


def _with_explicit_alpha(blocks: Array, width: int, height: int) -> Array:
    """Its alpha is stored as BC2's."""
    from PIL import Image

    texels = _mobile("atc_rgb", blocks[..., 8:].tobytes(), width, height)
    texels[..., 3] = Image.frombytes("RGBA", (width, height), blocks.tobytes(), "bcn", (2, "")).getchannel("A")
    return texels
