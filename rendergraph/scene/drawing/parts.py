"""The group that draws a scene, and the names inside it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from rendergraph.core import bundled
from rendergraph.core.checks import Array
from rendergraph.core.errors import GraphError
from rendergraph.core.formats import FormatName
from rendergraph.graph.graph import Graph
from rendergraph.graph.passes import ComputePass
from rendergraph.graph.shader import Shader


class Parts:
    """`parts["hdr"]` is "NAME/hdr". Declaring what is already so leaves the graph alone, and so records nothing."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.group = graph, graph.group(name)
        self._declared: dict[str, Any] = {}

    def __getitem__(self, part: str) -> str:
        return f"{self.group.name}/{part}"

    def named(self, *parts: str) -> dict[str, str]:
        """Bindings for resources that the shaders call as the parts are called."""
        return {part: self[part] for part in parts}

    def image(self, part: str, format: FormatName, **options: Any) -> str:
        self._declare(part, (format, options), lambda: self.graph.image(self[part], format, **options))
        return self[part]

    def table(self, part: str, rows: Array) -> None:
        """A buffer that starts with these rows."""
        rows = at_least_one(rows)
        self._declare(part, rows, lambda: self.graph.buffer(self[part], rows))

    def scratch(self, part: str, nbytes: int) -> None:
        """A buffer that each frame fills."""
        self._declare(part, nbytes, lambda: self.graph.buffer(self[part], nbytes=max(nbytes, 64)))

    def _forget(self, part: str) -> None:
        self._declared.pop(part, None)
        with suppress(GraphError):
            self.graph.remove(self[part])

    def compute_pass(self, part: str, *resources: str) -> ComputePass:
        """The shader of its name, with resources of theirs."""
        return self.graph.compute_pass(self[part], shader(f"{part}.comp"), threads=1, bind=self.named(*resources))

    def _declare(self, part: str, declaration: Any, add: Callable[[], object]) -> None:
        if part not in self._declared or not _is_same(self._declared[part], declaration):
            self._forget(part)
            with self.group:
                add()
        self._declared[part] = declaration


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray):
        return one is other or np.array_equal(one.view(np.uint8), other.view(np.uint8))
    return bool(one == other)


def shader(file: str, constants: Mapping[Any, Any] | None = None) -> Shader:
    return Shader(bundled.ROOT / "shaders" / "scene" / file, constants=constants)


def at_least_one(rows: Array) -> Array:
    """Vulkan has no empty buffers."""
    return np.ascontiguousarray(rows) if len(rows) else np.zeros((1, *rows.shape[1:]), rows.dtype)


def record(**fields: str) -> np.dtype[Any]:
    """The dtype of a shader's struct, such as `record(centre="3f4", node="u4")`."""
    return np.dtype(list(fields.items()))
