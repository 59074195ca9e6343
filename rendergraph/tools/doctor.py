"""`rendergraph doctor`: what this machine has of what the library needs, and how to get the rest."""

import argparse
import os
import platform
import shutil
import subprocess
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rendergraph.app.device import Device, devices
from rendergraph.app.renderer import Renderer, render
from rendergraph.core.errors import DeviceError, Error, ShaderError, user_site
from rendergraph.graph.graph import Graph
from rendergraph.graph.shader import Shader
from rendergraph.present.window import Window
from rendergraph.spirv import slang
from rendergraph.spirv.cache import cache_folder
from rendergraph.vk.adapters import choose
from rendergraph.vk.features import FEATURES
from rendergraph.vk.instance import NO_LAYER, layer_version, loader_version

_GET_GLSLC = "Install it: `apt install glslc`, `dnf install glslc`, `brew install shaderc`, or the Vulkan SDK."
_TEST_SHADER = """
cbuffer Test { float blue; };
float4 ps_main(float2 uv : TEXCOORD) : SV_Target { return float4(uv, blue, 1); }"""
_SIDE = 16


class Check(NamedTuple):
    """`look` says what it found, or raises an `Error` that says how to mend it."""

    name: str
    look: Callable[[], str]
    essential: bool
    needs: tuple[str, ...] = ()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> int:
    """The status is 0 if a frame can be rendered without a window."""
    _report("Python", "ok", f"{platform.python_version()} on {platform.platform()}")
    passed: set[str] = set()
    for name, look, essential, needs in _CHECKS:
        if lacking := [each for each in needs if each not in passed]:
            _report(name, "skipped", f"It needs: {', '.join(lacking).lower()}.")
            continue
        try:
            _report(name, "ok", look())
            passed.add(name)
        except Error as error:  # the user's line would be that of the command's launcher
            _report(name, "FAILED" if essential else "absent", str(error).replace(f" ({user_site()})", ""))
    return int(any(each.essential and each.name not in passed for each in _CHECKS))


def _report(name: str, verdict: str, text: str) -> None:
    # Flushed, so that if a broken driver ends the process, the last line shows how far it got.
    print(f"{name:12}{verdict:9}" + text.replace("\n", "\n" + " " * 21), flush=True)


def _version(packed: int) -> str:
    return f"{packed >> 22}.{packed >> 12 & 0x3FF}.{packed & 0xFFF}"


def _loader() -> str:
    return f"Vulkan {_version(loader_version())}"


def _devices() -> str:
    found = devices()
    chosen = choose(found, os.environ.get("RENDERGRAPH_DEVICE") or None)
    return "\n".join(
        f"{each.index}: {each.name} ({each.problem or each.kind}{', chosen' if each is chosen else ''})"
        for each in found
    )


def _features() -> str:
    with Device() as device:
        lacking = sorted({*FEATURES, "async_compute"} - device.features)
        return ", ".join(sorted(device.features)) + (f"\nlacks: {', '.join(lacking)}" if lacking else "")


def _compiler() -> str:
    glslc, has_slang = shutil.which("glslc"), slang.find_library() is not None
    if not glslc and not has_slang:
        raise ShaderError(f"glslc is not on PATH, so only baked shaders can be used. {_GET_GLSLC}")
    if not glslc:
        return f"Slang, for HLSL and Slang. GLSL needs glslc. {_GET_GLSLC}"
    try:
        done = subprocess.run([glslc, "--version"], capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise ShaderError(f"{glslc} does not run: {str(error).rstrip('.')}. {_GET_GLSLC}") from None
    version = done.stdout.partition("\n")[0]
    return f"{glslc}: {version}{'; Slang' if has_slang else ''}\ncache: {cache_folder()}"


def _layer() -> str:
    if (version := layer_version()) is None:
        raise DeviceError("It is needed only for validation=True. " + NO_LAYER.partition(". ")[2])
    Device(validation=True).close()  # being listed does not mean that it loads
    return f"VK_LAYER_KHRONOS_validation {_version(version)}"


def _display() -> str:
    graph = Graph()
    graph.render_pass("clear", color="screen")
    with Window((256, 144), "rendergraph doctor") as window, Renderer(graph, window) as renderer:
        renderer.render()
        renderer.wait()
        return "a window of {}x{} pixels was drawn to".format(*window.size)


def _frame() -> str:
    graph = Graph()
    graph.fullscreen_pass("test", Shader(source=_TEST_SHADER), color="screen", bind={"blue": 0.2})
    with Device() as device:
        pixels, name = render(graph, (_SIDE, _SIDE), device=device), device.info.name
    v, u = (np.indices((_SIDE, _SIDE)) + 0.5) / _SIDE
    error = np.abs(pixels - 255 * np.dstack([u, v, np.full_like(u, 0.2), np.ones_like(u)])).max()
    if error > 1:
        raise DeviceError(f"{name} drew a wrong picture, off by {error:.0f} of 255. Update its driver.")
    return f"{name} drew the right picture"


_CHECKS = (
    Check("Loader", _loader, True),
    Check("Devices", _devices, True, ("Loader",)),
    Check("Features", _features, False, ("Devices",)),
    Check("Compiler", _compiler, True),
    Check("Validation", _layer, False, ("Devices",)),
    Check("Display", _display, False, ("Devices",)),
    Check("Test frame", _frame, True, ("Devices", "Compiler")),
)
