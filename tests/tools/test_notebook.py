import base64
import io
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from programs import FLAT

import rendergraph as rg

NOTEBOOK = Path(__file__).parents[2] / "docs" / "tour.ipynb"
OPEN_DEVICES = """
import gc
from rendergraph.vk import gpu
gc.collect()
print(sum(bool(each._teardown) for each in gpu._gpus), sum(each.live for each in gpu._gpus))
"""


def pictures(html):
    return [np.array(Image.open(io.BytesIO(base64.b64decode(data)))) for data in re.findall(r'base64,([^"]+)', html)]


def test_a_frame_shows_its_images_and_names_its_buffers():
    graph = rg.Graph("<b>")
    graph.buffer("points", np.zeros((5, 4), np.float32))
    graph.fullscreen_pass("fill", FLAT, color="<b>", bind={"color": (1, 0.4, 0, 1)})
    with rg.Renderer(graph, (5, 3)) as renderer:
        assert renderer.render()._repr_html_() is None
        frame = renderer.render(["<b>", "points"])
    html = frame._repr_html_()
    (picture,) = pictures(html)
    np.testing.assert_array_equal(picture, frame["<b>"][..., :3])
    assert "<b>" not in html and "float32 (5, 4)" in html and frame._repr_html_() == html


def test_the_notebook_runs_and_running_it_again_leaks_nothing(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, 4)
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in [*sources, OPEN_DEVICES] * 3]
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()

    counts = ["".join(part.text for part in cell.outputs) for cell in notebook.cells if cell.source == OPEN_DEVICES]
    assert counts[0].startswith("1 ") and counts == counts[:1] * 3
    shown = [output.data for cell in notebook.cells[: len(sources)] for output in cell.outputs if "data" in output]
    drawings = [ElementTree.fromstring(data["image/svg+xml"]) for data in shown if "image/svg+xml" in data]
    assert "tonemap" in [node.text for node in drawings[0].iter()]
    frames = [picture for data in shown for picture in pictures(data.get("text/html", ""))]
    assert len(frames) >= 3 and all(frame.shape == (180, 320, 3) and frame.std() > 10 for frame in frames)
