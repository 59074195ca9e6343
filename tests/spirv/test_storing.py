"""The cache, baked files, preloaded programs, and the choice of a compiler."""

import argparse
import os
import pickle
import shutil
import subprocess
import sys

import pytest
from spirv.support import BAKED_V1, RED, file, fullscreen, glsl, hlsl, needs_slang

from rendergraph.core.bundled import ROOT
from rendergraph.core.errors import ShaderError
from rendergraph.spirv import Recipe, baked, cache
from rendergraph.spirv.programs import build, preload
from rendergraph.tools import bake

POST = """#include "gain.h"
float4 vs_main() : SV_Position { return 0; }
float4 ps_main() : SV_Target { return GAIN; }
float4 other() : SV_Target { return -GAIN; }
"""


def quick(source):
    return build([Recipe(shared=source, fullscreen=True)])[0]


def command(*arguments):
    parser = argparse.ArgumentParser()
    bake.add_arguments(parser)
    return bake.run(parser.parse_args(map(str, arguments)))


@pytest.fixture
def shaders(tmp_path):
    folder = tmp_path / "shaders"
    folder.mkdir()
    (folder / "post.hlsl").write_text(POST)
    (folder / "gain.h").write_text("#ifndef GAIN\n#define GAIN 1\n#endif\n")
    return folder


def fake_glslc(folder, monkeypatch, script):
    if os.name == "nt":
        pytest.skip("the compiler is a shell script")
    (folder / "glslc").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "glslc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_a_warm_build_starts_no_process(monkeypatch):
    cold = quick(hlsl(RED))
    monkeypatch.setattr(subprocess, "Popen", None)
    assert quick(hlsl(RED)).stages == cold.stages


def test_another_compiler_does_not_use_the_cache(tmp_path, monkeypatch):
    source = glsl("void main() {}")
    quick(source)
    fake_glslc(tmp_path, monkeypatch, "kill -SEGV $$")
    with pytest.raises(ShaderError, match="compiler crashed"):
        quick(source)


@pytest.mark.parametrize("damage", [lambda data: data[:-4], lambda data: b"", lambda data: b"\x89PNG" + data[4:]])
def test_a_damaged_cache_file_is_replaced(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path))
    expected = quick(hlsl(RED)).stages
    (path,) = tmp_path.glob("shader-*")
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert cache.load(path.name) is None
    assert quick(hlsl(RED)).stages == expected and path.read_bytes() == whole


def test_a_cache_file_is_tied_to_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path))
    cache.store("a", b"data")
    shutil.copy(tmp_path / "a", tmp_path / "b")
    assert (cache.load("a"), cache.load("b"), cache.load("c")) == (b"data", None, None)


def test_an_unwritable_cache_is_no_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path / "file" / "cache"))
    assert quick(hlsl(RED)).outputs


def test_without_a_compiler_the_error_says_how_to_get_one(no_compiler, monkeypatch):
    no_compiler()
    with pytest.raises(ShaderError, match="apt install glslc"):
        quick(glsl("void main() {}"))
    with pytest.raises(ShaderError, match=r"apt install glslc.*\[slang\]"):
        quick(hlsl(RED))
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "dxc")
    with pytest.raises(ShaderError, match="RENDERGRAPH_COMPILER cannot be 'dxc'"):
        quick(hlsl(RED))


@needs_slang
@pytest.mark.parametrize("glslc", ["missing", "without HLSL"])
def test_slang_stands_in_for_glslc(tmp_path, monkeypatch, glslc):
    if glslc == "missing":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        fake_glslc(tmp_path, monkeypatch, "echo \"glslc: error: language not recognized: 'hlsl'\" >&2; exit 1")
    generator = int.from_bytes(quick(hlsl(RED)).stages[1].spirv[10:12], "little")
    assert generator == 40  # Slang's number in Khronos's registry


def test_preloaded_programs_need_neither_sources_nor_a_compiler(shaders, no_compiler):
    recipe = Recipe(shared=file(shaders / "post.hlsl"))
    (original,) = build([recipe])
    carried = pickle.dumps({recipe: original})
    shutil.rmtree(shaders)
    no_compiler()
    with preload(pickle.loads(carried)):
        assert vars(build([recipe])[0]) == vars(original)
    with pytest.raises(ShaderError, match="No such file"):
        build([recipe])


def test_baked_shaders_survive_a_move_and_a_crlf_checkout(shaders, tmp_path, no_compiler):
    (shaders / "flat.frag").write_text("#version 450\nout vec4 c;\nvoid main() { c = vec4(1); }\n")
    expected = [fullscreen(file(shaders / name)).stages for name in ("post.hlsl", "flat.frag")]
    assert command("--check", shaders) == 1 and not (shaders / baked.FOLDER).exists()
    assert command(shaders) == 0
    moved = shaders.rename(tmp_path / "elsewhere")
    for path in moved.glob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    no_compiler()
    assert [quick(file(moved / name)).stages for name in ("post.hlsl", "flat.frag")] == expected
    assert build([Recipe(vertex=file(moved / "post.hlsl"))])[0].stages[0].entry == "vs_main"
    assert command("--check", moved) == 0
    for unbaked in (file(moved / "post.hlsl", GAIN="2"), file(moved / "post.hlsl", "other")):
        with pytest.raises(ShaderError, match="not baked"):
            quick(unbaked)


def test_baking_a_run_covers_its_variants_and_keeps_them_current(shaders, no_compiler, monkeypatch):
    monkeypatch.chdir(shaders)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    used = [file(shaders / "post.hlsl", "other", GAIN="2"), hlsl('#include "gain.h"\n' + RED)]
    (shaders / "recipes").write_bytes(pickle.dumps([Recipe(shared=source, fullscreen=True) for source in used]))
    app = [
        "--run",
        sys.executable,
        "-c",
        "import pickle, rendergraph.spirv.programs as s; s.build(pickle.load(open('recipes', 'rb')))",
    ]
    assert command(shaders, "--check", *app) == 1
    assert command(shaders, *app) == 0
    (shaders / "gain.h").write_text("#undef GAIN\n#define GAIN 3\n")
    assert command("--check", shaders) == 1
    expected = [quick(source).stages for source in used]
    assert command(shaders) == 0
    assert len(list((shaders / baked.FOLDER).iterdir())) == 2
    no_compiler()
    assert [quick(source).stages for source in used] == expected


def test_a_failed_run_bakes_nothing(shaders):
    assert command(shaders, "--run", sys.executable, "-c", "raise SystemExit(3)") == 1
    assert not (shaders / baked.FOLDER).exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data.replace(b"\0v1\n", b"\0v2\n", 1)])
def test_an_unusable_baked_file_is_ignored_reported_and_replaced(shaders, damage):
    command(shaders / "post.hlsl")
    (path,) = (shaders / baked.FOLDER).iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert quick(file(shaders / "post.hlsl")).outputs
    assert command("--check", shaders) == 1
    assert command(shaders) == 0 and path.read_bytes() == whole


def test_baking_removes_only_its_own_leftovers(shaders):
    command(shaders)
    (shaders / baked.FOLDER / "notes.bin").touch()
    (shaders / "post.hlsl").unlink()
    assert command("--check", shaders) == 1
    assert command(shaders) == 0
    assert [path.name for path in (shaders / baked.FOLDER).iterdir()] == ["notes.bin"]


def test_a_baked_file_of_version_1_still_opens(no_compiler):
    """Users keep such files. If this fails, teach the reader version 1 again rather than baking the file anew."""
    no_compiler()
    (path,) = (BAKED_V1.parent / baked.FOLDER).iterdir()
    assert path.read_bytes().startswith(b"rendergraph spirv\0v1\n")
    built = quick(file(BAKED_V1, GAIN="2"))
    assert [resource.keys for resource in built.resources] == [("Look", "b2, space0", "b2")]
    assert {"tint", "spare", "t1"} <= built.declared
    assert command("--check", BAKED_V1.parent) == 0


HEAVY_IMPORTS = """
import sys
heavy = {"subprocess", "tempfile", "concurrent.futures"}
for name in heavy:  # another package's .pth file may have imported it
    sys.modules.pop(name, None)
from rendergraph.spirv import Recipe, Source
from rendergraph.spirv.programs import build
build([Recipe(compute=Source(None, "#version 450\\nvoid main() {}" + tail, "glsl")) for tail in sys.argv[1:]])
print(*sorted(heavy & sys.modules.keys()))
"""


def test_only_compiling_imports_processes_and_only_two_jobs_start_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path))

    def imported(*tails):
        done = subprocess.run([sys.executable, "-c", HEAVY_IMPORTS, *tails], cwd=ROOT, capture_output=True, check=True)
        return done.stdout.decode().split()

    assert imported("int a;", "int b;") == ["concurrent.futures", "subprocess", "tempfile"]
    assert imported("int a;", "int b;") == []
    assert imported("int a;", "int c;") == ["subprocess", "tempfile"]
