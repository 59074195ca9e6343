"""Draco and meshopt, decoded by their own libraries."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import missing_extra
from rendergraph.scene.files.gltf.document import JsonObject


def decode_meshopt(data: memoryview, packed: JsonObject) -> memoryview:
    try:
        import meshopt
    except ImportError:
        raise missing_extra("A model with meshopt compression", "models") from None
    count, stride = packed.whole("count", least=1), packed.whole("byteStride", least=1, most=256)
    if count * stride > 1024 * len(data):  # far more than the format can pack
        raise packed.damaged(f"has too few bytes for {count:,} rows")
    mode, method = packed.text("mode"), packed.text("filter", "NONE")
    try:
        rows = meshopt.decode_gltf_buffer(bytes(data), count, stride, mode, method)
    except (ValueError, RuntimeError) as error:
        raise packed.damaged(f"cannot be decoded: {error}") from None
    return memoryview(rows.tobytes())


def decode_draco(data: memoryview, packed: JsonObject) -> tuple[Array | None, dict[str, Array]]:
    """The triangles, if it has any, and the attributes by their names in glTF."""
    try:
        import DracoPy
    except ImportError:
        raise missing_extra("A model with Draco compression", "models") from None
    try:
        mesh = DracoPy.decode(bytes(data))
    except Exception as error:  # DracoPy raises plain exceptions too.
        raise packed.damaged(f"cannot be decoded: {error}") from None
    attributes, ids = {}, packed.child("attributes")
    for name in ids.names:
        found = mesh.get_attribute_by_unique_id(ids.whole(name))
        if found is None or found["data"] is None:
            raise packed.damaged(f"lacks its attribute {name}")
        attributes[name] = np.asarray(found["data"])
    return (np.asarray(mesh.faces, np.int64).ravel() if hasattr(mesh, "faces") else None), attributes
