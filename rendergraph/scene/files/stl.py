"""STL files, binary and text. Their normals are often wrong or zero, so the winding decides."""

import re

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.scene.files.building import BARE, checked_mesh, far_origin
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.scene import Scene
from rendergraph.scene.transforms import translation

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_VERTEX = re.compile(r"\bvertex\s+(\S+)\s+(\S+)\s+(\S+)", re.IGNORECASE)
_END = re.compile(r"\bend ?solid\b.*", re.IGNORECASE)


def read_stl(content: bytes, folder: ModelFolder) -> Scene:
    """A node for each solid."""
    scene = Scene()
    # A binary file may start with "solid" too, but the count of its facets holds a zero byte.
    is_text = b"\0" not in content[:_HEADER] and b"solid" in content[:1024].lower()
    solids = _text(content) if is_text else [("", _binary(content))]
    origin = far_origin(np.concatenate([position for _, position in solids])) if is_text else np.zeros(3)
    for name, position in solids:
        if len(position):
            mesh = checked_mesh(np.arange(len(position)), {"position": position - origin if is_text else position})
            scene.add(mesh, BARE, translation(origin), name=name)
    return scene


def _binary(content: bytes) -> Array:
    count = int.from_bytes(content[_HEADER - 4 : _HEADER], "little")
    if len(content) < (size := _HEADER + count * _FACET.itemsize):
        raise ValueError(f"it is cut short, or not an STL file: it has {len(content):,} bytes of {size:,}")
    return np.frombuffer(content, _FACET, count, _HEADER)["corners"].reshape(-1, 3)


def _text(content: bytes) -> list[tuple[str, Array]]:
    *solids, rest = _END.split(content.decode("utf-8-sig", errors="replace").replace("\r", "\n"))
    if not solids or _VERTEX.search(rest):
        raise ValueError('it is cut short: it has no "endsolid" at its end')
    found = []
    for solid in solids:
        title, _, body = solid.lstrip().partition("\n")
        try:
            position = np.array(_VERTEX.findall(body), np.float64).reshape(-1, 3)
        except ValueError as error:
            raise ValueError(f"it is damaged: a vertex needs three numbers ({error})") from None
        if len(position) != 3 * body.lower().count("endloop"):
            raise ValueError("it is damaged: a facet does not have three vertices")
        found.append((title[len("solid") :].strip(), position))
    return found
