"""Calls on textures and buffers that glslang lacks or gets wrong. Their operands cannot be passed to a formula."""

from collections.abc import Sequence

from rendergraph.spirv.hlsl.datatypes import DataType, Numeric

DISCARDED = "static int rg_discarded_int; static uint rg_discarded_uint;"  # for results that nobody wants
# How many arguments a texture's method has when the last takes the status of a tiled resource. A cube's has one less.
_WITH_STATUS = {
    **dict.fromkeys(("SampleLevel", "SampleCmpLevelZero", "GatherCmp"), 5),
    **dict.fromkeys(("Gather", "GatherRed", "GatherGreen", "GatherBlue", "GatherAlpha"), 4),
    "Load": 3,
}


def respelled_function(name: str, arguments: Sequence[str], first: DataType) -> str | None:
    if (name, len(arguments)) == ("InterlockedCompareStore", 3):  # glslang leaves it out without a word
        is_signed = isinstance(first, Numeric) and not first.is_unsigned
        return f"InterlockedCompareExchange({', '.join(arguments)}, rg_discarded_{'int' if is_signed else 'uint'})"
    if (name, len(arguments)) == ("EvaluateAttributeCentroid", 1):
        return f"EvaluateAttributeAtCentroid({arguments[0]})"
    if (name, len(arguments)) == ("NonUniformResourceIndex", 1):  # the linker marks the indices instead
        return f"({arguments[0]})"
    return None


def respelled_method(owner: str, resource: str, name: str, arguments: Sequence[str]) -> str | None:
    """`resource` is the name of the owner's type."""
    if "ByteAddress" in resource and name.startswith("Interlocked") and len(arguments) > 1:
        count = 3 if "Compare" in name else 2
        arguments = [*(f"(uint)({each})" for each in arguments[:count]), *arguments[count:]]
        if name == "InterlockedCompareStore":
            name, arguments = "InterlockedCompareExchange", [*arguments, "rg_discarded_uint"]
        return f"{owner}.{name}({', '.join(arguments)})"
    if name.startswith("GatherCmp") and len(arguments) == 3 and "Cube" not in resource:  # glslang needs an offset
        return f"{owner}.{name}({', '.join(arguments)}, int2(0, 0))"
    if len(arguments) == _count_with_status(resource, name):  # no resource here is tiled, so all of it is mapped
        return f"({arguments[-1]} = 1, {owner}.{name}({', '.join(arguments[:-1])}))"
    return None


def _count_with_status(resource: str, name: str) -> int | None:
    if "Buffer" in resource or resource.startswith("RW"):
        return 2 if name.startswith("Load") else None
    return _WITH_STATUS[name] + ("MS" in resource) - ("Cube" in resource) if name in _WITH_STATUS else None
