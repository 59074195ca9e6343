"""The manual's examples run, in order, as a reader would run them."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from release.readers_files import FILES

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INDEX = ROOT / "docs" / "README.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NAMED = re.compile(r"// (\S+\.\w+)\n")
NEEDS = {
    "README": "texture_tables",
    "mesh-shaders": "mesh_shaders",
    "texture-tables": "texture_tables",
    "rays": "ray_pipelines",
}  # the device's feature that a page is about
# A reader closes the window. Here it closes after three frames.
PRELUDE = """
import importlib.util, itertools, sys, numpy, rendergraph
rendergraph.Window.ticks = lambda window, ticks=rendergraph.Window.ticks: itertools.islice(ticks(window), 3)
if not importlib.util.find_spec("torch"):  # the examples take nothing from it that numpy lacks
    sys.modules["torch"] = numpy
"""
CANVAS_PRELUDE = """
import os, rendercanvas
os.environ["RENDERCANVAS_BACKEND"] = "glfw"
rendercanvas.BaseLoop.run = lambda loop: [canvas.force_draw() for canvas in loop.get_canvases() * 3]
"""
COMMANDS = """
from rendergraph.tools import cli
for command in {!r}:
    assert cli.main(command) == 0, command
"""
SMALL = {"--size": "16x8", "--seconds": "0.05", "--views": "2", "--count": "2"}  # or the commands take minutes


def name_of(page):
    return "index" if page == INDEX else page.stem


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def commands(page):
    """The lines of its shell blocks that start with `rendergraph`. Those that install are test_package.py's."""
    lines = (line for language, text in blocks(page) if language == "sh" for line in text.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rendergraph ")]


def made_small(command):
    is_sized = command[0] in ("sample", "toy", "view") and "--copy" not in command
    smaller = [SMALL.get(before, word) for before, word in zip(["", *command], command, strict=False)]
    return smaller + ["--size", SMALL["--size"]] * is_sized


def opens_a_window(command):
    return command[0] in ("sample", "toy", "view") and not {"--out", "--copy", "--write", "--report"} & {*command}


def run_beside_its_files(page, program, folder, env):
    for _, text in blocks(page):
        if name := NAMED.match(text):
            (folder / name[1]).write_text(text, encoding="utf-8")
    for name, make in FILES.items():
        if any(name in text for _, text in blocks(page)):
            make(folder / name)
    (folder / "page.py").write_text(PRELUDE + program, encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "UserWarning" not in done.stderr and "Draw error" not in done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if "python" in dict(blocks(page))], ids=name_of)
def test_the_examples_run(page, tmp_path, request):
    if page.stem in NEEDS and NEEDS[page.stem] not in request.getfixturevalue("device").features:
        pytest.skip(f"the device lacks {NEEDS[page.stem]}")
    program = "\n".join(text for language, text in blocks(page) if language == "python")
    if "rendercanvas" in program:
        pytest.importorskip("rendercanvas")
        program = CANVAS_PRELUDE + program
    has_window = "rg.Window" in program or "rendercanvas" in program
    run_beside_its_files(page, program, tmp_path, request.getfixturevalue("desktop") if has_window else None)


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=name_of)
def test_the_commands_run(page, tmp_path, device, request):
    if ".mp4" in str(commands(page)):
        pytest.importorskip("av")
    env = request.getfixturevalue("desktop") if any(map(opens_a_window, commands(page))) else None
    run_beside_its_files(page, COMMANDS.format([*map(made_small, commands(page))]), tmp_path, env)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_example_is_left_out(page):
    """A shader has its file's name, and another block uses that. moderngl's program runs in test_against_opengl.py."""
    used = "".join(text for language, text in blocks(page) if language in ("python", "sh"))
    for language, text in blocks(page):
        if language not in ("python", "sh") and not text.startswith("import moderngl"):
            assert (name := NAMED.match(text)) and name[1] in used, text


def test_the_index_lists_every_page():
    listed = INDEX.read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if page != INDEX and f"({page.name})" not in listed] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_example_is_short():
    assert dict(blocks(ROOT / "README.md"))["python"].count("\n") < 20
