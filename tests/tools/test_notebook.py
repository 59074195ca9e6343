import base64
import io
import re
import time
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
from rendergraph.vk import process
gc.collect()
print(len(process._process.open), sum(each.live for each in process._process.open))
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
    pytest.importorskip("anywidget")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, 4)
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in [*sources, OPEN_DEVICES] * 3]
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()

    counts = ["".join(part.text for part in cell.outputs) for cell in notebook.cells if cell.source == OPEN_DEVICES]
    assert counts[0].startswith("2 ") and counts == counts[:1] * 3
    shown = [output.data for cell in notebook.cells[: len(sources)] for output in cell.outputs if "data" in output]
    drawings = [ElementTree.fromstring(data["image/svg+xml"]) for data in shown if "image/svg+xml" in data]
    assert "tonemap" in [node.text for node in drawings[0].iter()]
    frames = [picture for data in shown for picture in pictures(data.get("text/html", ""))]
    assert len(frames) >= 3 and all(frame.shape == (180, 320, 3) and frame.std() > 10 for frame in frames)


class FrontEnd:
    """What a browser says to a kernel about one canvas, and the pictures that it gets back."""

    def __init__(self, client):
        self.client, self.canvas, self.picture = client, None, None

    def run(self, source):
        def note(message):
            assert message["msg_type"] != "error", message["content"]
            if message["msg_type"] == "execute_result":
                self.canvas = message["content"]["data"].get("application/vnd.jupyter.widget-view+json")

        self.client.execute_interactive(source, output_hook=note, timeout=120)

    def _send(self, data):
        content = {"comm_id": self.canvas["model_id"], "data": data}
        self.client.shell_channel.send(self.client.session.msg("comm_msg", content))

    def set(self, **state):
        self._send({"method": "update", "state": state})

    def event(self, kind, **fields):
        self._send({"method": "custom", "content": {"type": kind, "timestamp": time.time(), **fields}})

    def picture_at_rest(self):
        while True:
            message = self.client.get_iopub_msg(timeout=60)
            assert "Traceback" not in str(message["content"]), message["content"]
            frame = message["content"].get("data", {}).get("content", {})
            if frame.get("type") == "framebufferdata":
                self.set(_frame_feedback={**frame, "localtime": time.time()})
                if frame["mimetype"] == "image/png":
                    return np.array(Image.open(io.BytesIO(message["buffers"][0])))


def test_the_notebooks_canvas_is_dragged_with_the_mouse(tmp_path, monkeypatch):
    manager, nbformat = pytest.importorskip("jupyter_client.manager"), pytest.importorskip("nbformat")
    pytest.importorskip("anywidget")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    sources = [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
    with manager.run_kernel(cwd=str(tmp_path)) as client:
        browser = FrontEnd(client)
        for source in *sources[:2], sources[-1]:
            browser.run(source)
        browser.event("resize", width=160, height=90, pwidth=320, pheight=180, ratio=2)
        browser.set(_has_visible_views=True)
        before = browser.picture_at_rest()
        for kind, x, y in ("pointer_down", 80, 40), ("pointer_move", 84, 41), ("pointer_up", 90, 44):
            browser.event(kind, x=x, y=y, button=1, buttons=[1], modifiers=[])
        after = browser.picture_at_rest()

    def centre(picture):
        return np.argwhere(picture[..., :3].max(axis=2) > 240).mean(axis=0)[::-1]

    assert before.shape == (180, 320, 4) and (after[..., 3] == 255).all()
    np.testing.assert_allclose(centre(after) - centre(before), (20, 8), atol=0.3)
