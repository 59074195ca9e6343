"""DirectDraw Surface files."""

import re
import struct
from functools import partial

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.formats import ASTC_BLOCKS, BLOCK_FORMATS, FORMATS
from rendergraph.core.specs import Extent
from rendergraph.graph.pictures.data import Kind, TextureData, check_size
from rendergraph.graph.pictures.encodings import (
    Encoding,
    field_encoding,
    mip_extents,
    named_encoding,
    native,
    require,
    unsupported,
)

MAGIC = b"DDS "

_HEADER = struct.Struct("<8x6I48xI4s5I4xI12x")
_EXTENSION = struct.Struct("<4I4x")
_HAS_PITCH = 0x8
_HAS_ALPHA, _ALPHA_ONLY, _FOUR_CC, _PALETTE, _RGB, _GREY, _SIGNED = 0x1, 0x2, 0x4, 0x20, 0x40, 0x20000, 0x80000
_CUBE, _ALL_FACES, _VOLUME = 0x200, 0xFC00, 0x200000
_EXTENDED_CUBE, _EXTENDED_VOLUME = 0x4, 4
_FIRST_ASTC = 133  # each size of block has four numbers: typeless, plain, sRGB and a spare

_BLOCK_CODES = {
    b"DXT1": "bc1", b"DXT2": "bc2", b"DXT3": "bc2", b"DXT4": "bc3", b"DXT5": "bc3",
    b"ATI1": "bc4", b"BC4U": "bc4", b"BC4S": "bc4_snorm", b"ATI2": "bc5", b"BC5U": "bc5", b"BC5S": "bc5_snorm",
    b"ETC ": "etc2_rgb", b"ETC1": "etc2_rgb", b"ATC ": "atc_rgb", b"ATCI": "atc_rgba",
    b"ATCA": "atc_rgba_explicit", b"PTC2": "pvrtc_2bpp", b"PTC4": "pvrtc_4bpp",
}  # fmt: skip
_D3D9_NUMBERS = {
    36: "R16G16B16A16_UNORM", 110: "R16G16B16A16_SNORM", 111: "R16_SFLOAT", 112: "R16G16_SFLOAT",
    113: "R16G16B16A16_SFLOAT", 114: "R32_SFLOAT", 115: "R32G32_SFLOAT", 116: "R32G32B32A32_SFLOAT",
}  # fmt: skip
_DXGI_TO_VULKAN = (
    (r"^BC6H_(UF16|TYPELESS)", "BC6H_UFLOAT"),
    (r"^BC6H_SF16", "BC6H_SFLOAT"),
    (r"^(BC\d|([A-Z]8)+)_TYPELESS", r"\1_UNORM"),
    (r"^R11G11B10_FLOAT", "B10G11R11_UFLOAT_PACK32"),
    (r"^R10G10B10A2_UNORM", "A2B10G10R10_UNORM_PACK32"),
    (r"^R9G9B9E5_SHAREDEXP", "E5B9G9R9_UFLOAT_PACK32"),
    (r"UNORM_SRGB", "SRGB"),
    (r"_FLOAT", "_SFLOAT"),
    (r"^BC1", "BC1_RGBA"),
    (r"^(BC.*)", r"\1_BLOCK"),
)


def read_dds(data: bytes) -> TextureData:
    require(data, offset := _HEADER.size)
    flags, height, width, pitch, depth, mips, traits, code, bits, *masks, shape = _HEADER.unpack_from(data)
    cube, volume, layers = bool(shape & _CUBE), bool(shape & _VOLUME), 1
    if traits & _FOUR_CC and code == b"DX10":
        require(data, offset := offset + _EXTENSION.size)
        number, dimension, options, layers = _EXTENSION.unpack_from(data, _HEADER.size)
        cube, volume = cube or bool(options & _EXTENDED_CUBE), volume or dimension == _EXTENDED_VOLUME
        encoding = _dxgi_encoding(number)
    elif cube and shape & _ALL_FACES != _ALL_FACES:
        raise ValueError("it is a cube that lacks some faces. Save all six")
    elif traits & _FOUR_CC:
        encoding = _code_encoding(code)
    elif traits & _PALETTE and bits == 8:
        require(data, offset := offset + 1024)
        palette = np.frombuffer(data, np.uint8, 1024, _HEADER.size).reshape(256, 4)
        encoding = Encoding(FORMATS["rgba8"], 1, partial(_looked_up, palette))
    else:
        encoding = _mask_encoding(traits, bits, masks)

    depth, layers = (max(depth, 1), 1) if volume else (1, max(layers, 1) * (6 if cube else 1))
    check_size(width, height, depth * layers)
    if encoding.format.name.startswith("pvrtc"):
        if (width * height).bit_count() > 1 or depth * layers > 1:
            raise unsupported("PVRTC of several layers, or with a side that is not a power of two")
        mips = 1  # writers differ in how they pad the smallest ones
    extents = mip_extents(width, height, depth, mips)
    # A few writers pad each row to four bytes. Others state that pitch, and do not.
    padded = flags & _HAS_PITCH and pitch == encoding.nbytes((width, 1, 1), 4)
    alignment = 4 if padded and len(data) >= offset + layers * _chain_bytes(encoding, extents, 4) else 1
    stride = _chain_bytes(encoding, extents, alignment)
    require(data, offset + layers * stride)
    chains, levels = np.frombuffer(data, np.uint8, layers * stride, offset).reshape(layers, stride), []
    for extent in extents:
        level, chains = np.hsplit(chains, [encoding.nbytes(extent, alignment)])
        levels.append(encoding.level(level.tobytes(), 0, (*extent[:2], extent[2] * layers), alignment))
    kind: Kind = "3d" if volume else "array" if not cube else "cube" if layers == 6 else "cube_array"
    grey = encoding.format.channels == 1 and encoding.swizzle == "rgba"
    return TextureData(encoding.format, (width, height), tuple(levels), kind, "rrr1" if grey else encoding.swizzle)


def _chain_bytes(encoding: Encoding, extents: list[Extent], alignment: int) -> int:
    return sum(encoding.nbytes(extent, alignment) for extent in extents)


def _looked_up(palette: Array, indices: Array) -> Array:
    return palette.take(indices[..., 0], axis=0)


def _dxgi_encoding(number: int) -> Encoding:
    from PIL.DdsImagePlugin import DXGI_FORMAT

    size, variant = divmod(number - _FIRST_ASTC, 4)
    if 0 <= size < len(ASTC_BLOCKS) and variant < 3:
        return native(BLOCK_FORMATS["astc_{}x{}".format(*ASTC_BLOCKS[size]) + "_srgb" * (variant == 2)])
    names = {each.value: each.name for each in DXGI_FORMAT}
    if number not in names:
        raise ValueError(f"it is damaged: DXGI has no format {number}")
    name = names[number]
    for pattern, replacement in _DXGI_TO_VULKAN:
        name = re.sub(pattern, replacement, name)
    return named_encoding(name, f"DXGI_FORMAT_{names[number]}")


def _code_encoding(code: bytes) -> Encoding:
    from PIL.DdsImagePlugin import D3DFMT

    number = int.from_bytes(code, "little")
    if code in _BLOCK_CODES:
        return native(BLOCK_FORMATS[_BLOCK_CODES[code]])
    if number in _D3D9_NUMBERS:
        return named_encoding(_D3D9_NUMBERS[number])
    names = {each.value: f"D3DFMT_{each.name}" for each in D3DFMT}
    raise unsupported(names.get(number) or ascii(code.decode("latin-1")))


def _mask_encoding(traits: int, bits: int, masks: list[int]) -> Encoding:
    if not traits & (_RGB | _GREY | _SIGNED | _ALPHA_ONLY):
        raise unsupported("YUV" if traits & 0x200 else f"with the flags {traits:#x}")
    channels = {"L": masks[0]} if traits & _GREY else dict(zip("RGB", masks, strict=False))
    if traits & (_HAS_ALPHA | _ALPHA_ONLY | _SIGNED):
        channels["A"] = masks[3]
    if traits & _GREY and any(mask >> bits or not mask for mask in channels.values()):  # as Pillow writes them
        channels = {"L": 0xFF, "A": 0xFF00 * (bits == 16)}
    name = f"{bits} bits with the masks " + ", ".join(f"{letter} {mask:#x}" for letter, mask in channels.items())
    fields = {letter: ((mask & -mask).bit_length() - 1, mask.bit_count()) for letter, mask in channels.items() if mask}
    if bits > 32 or any(shift + width > bits or channels[c] >> shift + width for c, (shift, width) in fields.items()):
        raise unsupported(name)
    return field_encoding(fields, bits, "SNORM" if traits & _SIGNED else "UNORM", name)
