"""The manual's examples run, in order, as a reader would run them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NEEDS = {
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


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if "python" in dict(blocks(page))], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, request):
    if page.stem in NEEDS and NEEDS[page.stem] not in request.getfixturevalue("device").features:
        pytest.skip(f"the device lacks {NEEDS[page.stem]}")
    for _, text in blocks(page):
        if name := re.match(r"// (\S+\.\w+)\n", text):
            (tmp_path / name[1]).write_text(text, encoding="utf-8")
    program = "\n".join(text for language, text in blocks(page) if language == "python")
    (tmp_path / "page.py").write_text(PRELUDE + program, encoding="utf-8")
    env = request.getfixturevalue("desktop") if "rg.Window" in program else None
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "UserWarning" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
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
