"""Short ways to build programs, and independent tools that read the result."""

import json
import subprocess
from pathlib import Path

import pytest

from rendergraph.spirv import Code, Recipe, Source, language_of, slang
from rendergraph.spirv.programs import build

needs_slang = pytest.mark.skipif(slang.find_library() is None, reason="needs the extra [slang]")

BAKED_V1 = Path(__file__).parent / "baked_v1" / "tint.hlsl"
RED = "float4 ps_main() : SV_Target { return float4(1, 0, 0, 1); }"


def hlsl(text, entry=None, **defines):
    return Source(None, text, "hlsl", entry, tuple(defines.items()))


def glsl(text, entry=None):
    return Source(None, "#version 450\n" + text, "glsl", entry)


def file(path, entry=None, **defines):
    return Source(Path(path), None, language_of(Path(path)), entry, tuple(defines.items()))


def program(**stages):
    """Every program that a test builds is also validated."""
    (built,) = build([Recipe(**stages)])
    assert_valid(built.stages)
    return built


def fullscreen(source):
    return program(shared=source, fullscreen=True)


def by_name(built):
    return {resource.name: resource for resource in built.resources}


def leaves(resource):
    return {".".join(leaf.path): leaf for leaf in resource.block.leaves}


def tool(command, spirv):
    done = subprocess.run(command, input=spirv, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def assert_valid(codes):
    for code in codes:
        tool(["spirv-val", "--target-env", "vulkan1.3", "--scalar-block-layout", "-"], code.spirv)


def disassemble(code):
    return tool(["spirv-dis", "-"], code.spirv)


def reflect(code):
    return json.loads(tool(["spirv-cross", "-", "--reflect"], code.spirv))


def locations(code, direction):
    """The locations of "inputs" or "outputs" by name, as SPIRV-Cross reads them."""
    found = reflect(code).get(direction, [])
    return {item["name"].rpartition(".")[2]: item["location"] for item in found if "location" in item}


def spv_file(folder, name, text, *flags):
    """A module as a user's own build step makes it."""
    (folder / name).write_text(text)
    subprocess.run(["glslc", *flags, name, "-o", f"{name}.spv"], cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.spv"


def uncorrected(text, stage, entry):
    """HLSL as version 0.1.0 compiled it."""
    flags = f"-x hlsl --target-env=vulkan1.1 -fauto-bind-uniforms -fhlsl-functionality1 -fshader-stage={stage}"
    command = ["glslc", *flags.split(), f"-fentry-point={entry}", "-", "-o", "-"]
    return Code(stage, entry, subprocess.run(command, input=text.encode(), check=True, capture_output=True).stdout)
