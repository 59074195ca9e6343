import runpy
from pathlib import Path

from rendergraph.tools import samples

DOCS = Path(__file__).parents[2] / "docs"


def test_the_gallery_shows_every_sample():
    page = runpy.run_path(str(DOCS / "gallery.py"))["page"]()
    assert (DOCS / "samples.md").read_text(encoding="utf-8") == page, "run: python docs/gallery.py"
    for name in samples.names():
        assert f"../samples/{name}.py" in page
        assert (DOCS / "images" / f"{name}.jpg").exists(), f"run: python docs/gallery.py {name}"
