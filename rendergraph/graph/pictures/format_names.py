"""The numbers by which KTX files give their formats, as VkFormat names."""

from rendergraph.core.formats import ASTC_BLOCKS
from rendergraph.graph.pictures.encodings import unsupported


def _names(layouts: str, numbers: str, suffix: str = "") -> list[str]:
    return [f"{layout}_{number}{suffix}" for layout in layouts.split() for number in numbers.split()]


_SIX = "UNORM SNORM USCALED SSCALED UINT SINT"
_ASTC = " ".join(f"ASTC_{x}x{y}" for x, y in ASTC_BLOCKS)
_EAC = _names("EAC_R11 EAC_R11G11", "UNORM SNORM", "_BLOCK")
_ETC2 = _names("ETC2_R8G8B8 ETC2_R8G8B8A1 ETC2_R8G8B8A8", "UNORM SRGB", "_BLOCK")
_S3TC = "BC1_RGB BC1_RGBA BC2 BC3"

# Runs of consecutive numbers, by their first.
_VULKAN = {
    0: [
        "UNDEFINED",
        "R4G4_UNORM_PACK8",
        *_names("R4G4B4A4 B4G4R4A4 R5G6B5 B5G6R5 R5G5B5A1 B5G5R5A1 A1R5G5B5", "UNORM", "_PACK16"),
        *_names("R8 R8G8 R8G8B8 B8G8R8 R8G8B8A8 B8G8R8A8", _SIX + " SRGB"),
        *_names("A8B8G8R8", _SIX + " SRGB", "_PACK32"),
        *_names("A2R10G10B10 A2B10G10R10", _SIX, "_PACK32"),
        *_names("R16 R16G16 R16G16B16 R16G16B16A16", _SIX + " SFLOAT"),
        *_names("R32 R32G32 R32G32B32 R32G32B32A32 R64 R64G64 R64G64B64 R64G64B64A64", "UINT SINT SFLOAT"),
        *_names("B10G11R11 E5B9G9R9", "UFLOAT", "_PACK32"),
        *("D16_UNORM", "X8_D24_UNORM_PACK32", "D32_SFLOAT", "S8_UINT"),
        *_names("D16_UNORM D24_UNORM D32_SFLOAT", "S8_UINT"),
        *_names(_S3TC, "UNORM SRGB", "_BLOCK"),
        *_names("BC4 BC5", "UNORM SNORM", "_BLOCK"),
        *_names("BC6H", "UFLOAT SFLOAT", "_BLOCK"),
        *_names("BC7", "UNORM SRGB", "_BLOCK"),
        *_ETC2,
        *_EAC,
        *_names(_ASTC, "UNORM SRGB", "_BLOCK"),
    ],
    1000054000: [
        name
        for number in ("UNORM", "SRGB")
        for name in _names("PVRTC1_2BPP PVRTC1_4BPP PVRTC2_2BPP PVRTC2_4BPP", number, "_BLOCK_IMG")
    ],
    1000066000: _names(_ASTC, "SFLOAT", "_BLOCK"),
    1000340000: _names("A4R4G4B4 A4B4G4R4", "UNORM", "_PACK16"),
}
_GL_COMPRESSED = {
    0x83F0: _names(_S3TC, "UNORM", "_BLOCK"),
    0x8C4C: _names(_S3TC, "SRGB", "_BLOCK"),
    0x8D64: _ETC2[:1],  # ETC1 is a part of ETC2
    0x8DBB: _names("BC4 BC5", "UNORM SNORM", "_BLOCK"),
    0x8E8C: [*_names("BC7", "UNORM SRGB", "_BLOCK"), *_names("BC6H", "SFLOAT UFLOAT", "_BLOCK")],
    0x9270: _EAC + _ETC2,
    0x93B0: _names(_ASTC, "UNORM", "_BLOCK"),
    0x93D0: _names(_ASTC, "SRGB", "_BLOCK"),
}
_GL_CHANNELS = {
    0x1903: "R", 0x8227: "RG", 0x1907: "RGB", 0x1908: "RGBA", 0x80E0: "BGR", 0x80E1: "BGRA",
    0x1906: "A", 0x1909: "L", 0x190A: "LA",
}  # fmt: skip
_GL_INTEGER_CHANNELS = {0x8D94: "R", 0x8228: "RG", 0x8D98: "RGB", 0x8D99: "RGBA"}
_GL_TYPES = {
    0x1400: (8, "SNORM"), 0x1401: (8, "UNORM"), 0x1402: (16, "SNORM"), 0x1403: (16, "UNORM"),
    0x1404: (32, "SNORM"), 0x1405: (32, "UNORM"), 0x1406: (32, "SFLOAT"), 0x140B: (16, "SFLOAT"),
}  # fmt: skip
_GL_PACKED = {
    (0x8363, "RGB"): "R5G6B5_UNORM_PACK16",
    (0x8033, "RGBA"): "R4G4B4A4_UNORM_PACK16",
    (0x8034, "RGBA"): "R5G5B5A1_UNORM_PACK16",
    (0x8368, "RGBA"): "A2B10G10R10_UNORM_PACK32",
    (0x8C3B, "RGB"): "B10G11R11_UFLOAT_PACK32",
    (0x8C3E, "RGB"): "E5B9G9R9_UFLOAT_PACK32",
}
_GL_SRGB = {*range(0x8C40, 0x8C44), 0x8C46, 0x8C47, 0x8FBD, 0x8FBE}


def _numbered(runs: dict[int, list[str]]) -> dict[int, str]:
    return {number: name for first, names in runs.items() for number, name in enumerate(names, first)}


VULKAN_NAMES = _numbered(_VULKAN)


def vulkan_format_name(number: int) -> str:
    if number not in VULKAN_NAMES:
        raise unsupported(f"VkFormat {number}")
    return VULKAN_NAMES[number]


def gl_format_name(type_: int, channels: int, internal: int) -> str:
    """From glType, glFormat and glInternalFormat."""
    letters = _GL_CHANNELS.get(channels) or _GL_INTEGER_CHANNELS.get(channels, "")
    if name := _numbered(_GL_COMPRESSED).get(internal) or _GL_PACKED.get((type_, letters)):
        return name
    if not letters or type_ not in _GL_TYPES:
        raise unsupported(f"OpenGL's {internal:#x}")
    bits, number = _GL_TYPES[type_]
    number = (
        "SRGB"
        if internal in _GL_SRGB
        else number.replace("NORM", "INT")
        if channels in _GL_INTEGER_CHANNELS
        else number
    )
    return "".join(f"{letter}{bits}" for letter in letters) + "_" + number
