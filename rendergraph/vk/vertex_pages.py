"""Buffers that small meshes share, so that a run of their draws binds vertices and indices once.

On NVIDIA's GPUs, binding two vertex buffers costs nearly as much as a small draw, and binding indices a tenth as much.
A page has a plane for each attribute, with the stride that a buffer of its own would have, so no pipeline differs.
Indices are a page's one attribute.
"""

import weakref
from collections import defaultdict, deque
from itertools import accumulate

from rendergraph.core.records import record
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.memory import Allocator

MOST_VERTICES = 512  # of a mesh in a page
_PAGE_VERTICES = 16384


class VertexPage:
    """It lives for as long as a run of it does."""

    def __init__(self, allocator: Allocator, strides: tuple[int, ...]) -> None:
        *self.planes, nbytes = accumulate((stride * _PAGE_VERTICES for stride in strides), initial=0)
        self.buffer = Buffer(allocator.gpu, nbytes, "small meshes").allocate(allocator, "device")
        self._taken = bytearray(_PAGE_VERTICES)  # 1 for each vertex in use
        self._lent: dict[weakref.ref[VertexRun], tuple[int, int]] = {}
        self._returned: deque[weakref.ref[VertexRun]] = deque()  # the collector may add to this at any time

    def take(self, count: int) -> "VertexRun | None":
        """A run that frames in flight still read may be taken at once, since an upload waits for them."""
        while self._returned:
            first, length = self._lent.pop(self._returned.popleft(), (0, 0))
            self._taken[first : first + length] = bytes(length)
        if (first := self._taken.find(bytes(count))) < 0:
            return None
        run = VertexRun(self, first)
        self._lent[weakref.ref(run, self._returned.append)] = first, count
        self._taken[first : first + count] = b"\1" * count
        return run


@record(eq=False)
class VertexRun:
    """The same vertices in each plane of a page, until it is dropped."""

    page: VertexPage
    first: int


class VertexPages:
    def __init__(self, allocator: Allocator) -> None:
        self._allocator = allocator
        self._pages: dict[tuple[int, ...], list[weakref.ref[VertexPage]]] = defaultdict(list)

    def take(self, strides: tuple[int, ...], count: int) -> VertexRun:
        """The page that had room last is tried first: meshes that are made together are mostly drawn together."""
        pages = self._pages[strides]
        for reference in pages:
            if (page := reference()) and (run := page.take(count)):
                break
        else:
            run = VertexPage(self._allocator, strides).take(count)
            assert run
        if not pages or pages[0]() is not run.page:
            pages[:] = weakref.ref(run.page), *(each for each in pages if each() not in (None, run.page))
        return run
