"""A frame that was submitted."""

from collections.abc import Iterator, Mapping

from rendergraph.errors import GraphError, user_site
from rendergraph.graph.checks import Array
from rendergraph.graph.resources import View
from rendergraph.runtime.readback import Result
from rendergraph.vk.gpu import Gpu


class NotReadError(GraphError, KeyError):
    __str__ = Exception.__str__


class Frame(Mapping[str | View, Array]):
    """What `render(read=...)` asked for. `frame[name]` waits for this frame alone.

    An array is writable and contiguous, and stays valid for as long as it or a slice of it is held. Colour is
    (height, width, channels) in RGBA order, one channel is (height, width), and several layers add an axis in front.
    """

    __slots__ = ("_gpu", "_results", "_serial")

    def __init__(self, gpu: Gpu, serial: int, results: dict[View, Result | Array]) -> None:
        self._gpu, self._serial, self._results = gpu, serial, results

    def __getitem__(self, name: str | View) -> Array:
        view = View(name) if isinstance(name, str) else name
        if view not in self._results:
            raise NotReadError(f"({user_site()}): {view} was not read in this frame. Ask with render(read=[{view}]).")
        with self._gpu.lock:
            result = self._results[view]
            if isinstance(result, Result):
                if self._serial > self._gpu.queue.completed:
                    self._gpu.ensure_usable()
                    self._gpu.queue.wait(self._serial)
                result = self._results[view] = result.array()
            return result

    def __contains__(self, name: object) -> bool:
        return (View(name) if isinstance(name, str) else name) in self._results

    def __iter__(self) -> Iterator[str | View]:
        return (view.name if view == View(view.name) else view for view in self._results)

    def __len__(self) -> int:
        return len(self._results)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        return f"<Frame of {list(self)}>"
