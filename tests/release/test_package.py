"""The package as users get it: installed into a clean environment, away from the checkout."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scene.builder import with_everything

from rendergraph.tools import cli, samples

ROOT = Path(__file__).parents[2]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
NEWEST = os.environ.get("RENDERGRAPH_NEWEST_PYTHON")
installs = pytest.mark.skipif(not NEWEST and not os.environ.get("CI"), reason="installs packages: use ./run test")

EVERY_SAMPLE = """
import shutil, sys, rendergraph as rg
from rendergraph.tools import samples
assert rg.__file__.startswith(sys.prefix) and not shutil.which("glslc")
with rg.Device() as device:
    for name in samples.names():
        sample = samples.load(name)
        graph, update = sample.start()
        with rg.Renderer(graph, (32, 18), device=device) as renderer:
            update(next(sample.moments((32, 18))))
            try:
                assert renderer.render(graph.output)[graph.output].std() > 0, name
            except rg.DeviceError as error:  # which comes after its shaders were found
                assert "in device.features" in str(error), error
        print(name)
"""
OWN_CHAIN = """
import rendergraph as rg
graph = rg.Graph()
graph.image("own")
graph.fullscreen_pass("own", "own.hlsl", color="own", bind={"level": 0.2})
rg.effects.invert(graph, rg.effects.gaussian_blur(graph, "own"), target="screen")
print(rg.render(graph, (8, 8))[4, 4].tolist())
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(python, requirement, folder):
    """Returns a function that runs the environment's programs with an empty cache, and by default no compiler."""
    run(python, "-m", "venv", folder / "env")
    programs = folder / "env/bin"
    run(programs / "pip", "install", "--quiet", "--no-compile", requirement)

    def inside(program, *arguments, compiler=False):
        env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VULKAN_SDK")}
        env["PATH"] = f"{programs}:{env['PATH']}" if compiler else str(programs)
        env["RENDERGRAPH_CACHE"] = str(folder / f"cache-{compiler}")
        return run(programs / program, *arguments, cwd=folder, env=env)

    return inside


def check_view(inside, folder):
    """A model with a skin, a mask, a normal map and a light; and the ground truth of a square."""
    inside("rendergraph", "view", with_everything(folder).write(), "--out", "model.png", "--size", "64x36")
    with Image.open(folder / "model.png") as shot:
        assert shot.size == (64, 36)
    (folder / "tile.obj").write_text("v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3 4\n")
    inside("rendergraph", "view", "tile.obj", "--out", "truth.npz", "--size", "64x36")
    with np.load(folder / "truth.npz") as truth:
        assert np.allclose(truth["normal"][18, 32], (0, 0, 1, 1), atol=1e-4) and not truth["object"][0, 0]
        assert truth["color"][18, 32, 0] > truth["color"][0, 0, 0] + 50


def check_commands_and_own_chain(inside, folder):
    assert [line.split()[0] for line in inside("rendergraph", "samples").splitlines()] == samples.names()
    assert inside("rendergraph", "--version").split() == ["rendergraph", VERSION]
    inside("rendergraph", "sample", "framebuffers", "--out", "shot.png", "--size", "64x36", "--mode", "1")
    with Image.open(folder / "shot.png") as shot:
        assert shot.size == (64, 36)
        assert np.asarray(shot).std() > 10
    check_view(inside, folder)
    (folder / "own.hlsl").write_text("float level; float4 ps_main() : SV_Target { return float4(level, 0, 1, 1); }")
    assert inside("python", "-c", OWN_CHAIN, compiler=True) == "[204, 255, 0, 255]\n"
    inside("rendergraph", "bake", ".", "--run", "python", "-c", OWN_CHAIN, compiler=True)
    assert inside("python", "-c", OWN_CHAIN) == "[204, 255, 0, 255]\n"


@installs
def test_the_wheel_runs_every_sample_with_no_compiler(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path / "dist", ROOT)
    (wheel,) = (tmp_path / "dist").iterdir()
    assert wheel.name.endswith("-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert "rendergraph/py.typed" in names
    assert any(name.endswith("/LICENSE") for name in names)
    assert not any("__pycache__" in name for name in names)
    inside = install(sys.executable, wheel, tmp_path)
    assert inside("python", "-c", EVERY_SAMPLE).split() == samples.names()
    check_commands_and_own_chain(inside, tmp_path)


@installs
def test_a_git_url_installs_on_the_newest_python(tmp_path):
    check_commands_and_own_chain(install(NEWEST, f"git+{ROOT.as_uri()}", tmp_path), tmp_path)


@pytest.mark.usefixtures("device")
def test_a_program_baked_by_the_first_release_runs_with_no_compiler(tmp_path):
    env = {name: value for name, value in os.environ.items() if name not in ("VULKAN_SDK", "RENDERGRAPH_COMPILER")}
    env |= {"PATH": "", "RENDERGRAPH_CACHE": str(tmp_path)}
    without_slang = "import runpy, sys; sys.modules['slangpy'] = None; runpy.run_path('program.py')"
    printed = run(sys.executable, "-c", without_slang, cwd=Path(__file__).with_name("baked_by_0.1"), env=env)
    assert printed == "[255, 102, 51, 255]\n"


def test_the_bundled_spirv_is_current():
    assert cli.main(["bake", "--check", str(ROOT / "shaders")]) == 0
