"""A frame that was submitted."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from rendergraph.binding.packing import select
from rendergraph.binding.texels import Texels
from rendergraph.core.checks import Array
from rendergraph.core.errors import GraphError, quoted, user_site
from rendergraph.core.names import UnknownNameError
from rendergraph.core.views import View, as_view, as_written, uncropped
from rendergraph.engine.results.exports import CudaResult
from rendergraph.engine.results.readback import Result
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.dlpack import Tensor
from rendergraph.vk.external import cuda_of
from rendergraph.vk.gpu import Gpu


def _not_read(view: View) -> UnknownNameError:
    return UnknownNameError(f"({user_site()}): {view} was not read in this frame. Ask with render(read=[{view}]).")


def _check_fields(view: View, fields: tuple[str, ...], array: Array | None) -> None:
    """DLPack has no structured types, so `fields` must lead to plain numbers."""
    path = view.name
    dtype: np.dtype[Any] = np.dtype(np.uint8) if array is None else array.dtype
    for name in (*fields, None):
        if name not in (dtype.names or (None,)):
            choices = quoted(f"{path}.{field}" for field in dtype.names or ()) or f'"{path}"'
            raise GraphError(f"tensor ({user_site()}): a tensor holds plain numbers. Ask for {choices}.")
        if name:
            path, dtype = f"{path}.{name}", dtype[name].base


class Frame(Mapping[str | View, Array]):
    """What `render(read=...)` asked for. `frame[name]` waits for this frame alone.

    An array is writable and contiguous, and stays valid for as long as it or a slice of it is held. Colour is
    (height, width, channels) in RGBA order, one channel is (height, width), and several layers add an axis in front.
    In a notebook, a frame shows as the images that it read.
    """

    __slots__ = ("_gpu", "_results", "_serial", "_texels")

    def __init__(self, gpu: Gpu, serial: int, results: dict[View, Result | Array]) -> None:
        self._gpu, self._serial, self._results = gpu, serial, results
        self._texels: tuple[tuple[View, Texels | None], ...] = ()

    def __getitem__(self, name: str | View) -> Array:
        view = View(name) if isinstance(name, str) else name
        if not isinstance(view, View):
            raise UnknownNameError(self._is_no_array())
        if view not in self._results:
            raise _not_read(view)
        with self._gpu.lock:
            result = self._results[view]
            if isinstance(result, Result):
                if self._serial > self._gpu.queue.completed or self._gpu.is_inherited:
                    self._gpu.ensure_usable()
                    self._gpu.queue.wait(self._serial)
                    if self._gpu.dropped or self._gpu.retired:  # what was staged for this frame
                        self._gpu.collect()
                self._texels += ((view, result.decoder.texels),)
                result = self._results[view] = result.array()
            return result

    @property
    def ready(self) -> bool:
        """Whether the frame has finished, so that `frame[name]` would not wait. Asking never waits."""
        gpu = self._gpu
        # Another thread may hold the lock while it waits for a later frame.
        if self._serial > gpu.queue.completed and gpu.lock.acquire(blocking=False):
            try:
                if self._serial > gpu.queue.completed:  # it may have finished, and the device closed, just now
                    gpu.ensure_usable()
                    gpu.queue.poll()
            finally:
                gpu.lock.release()
        return self._serial <= gpu.queue.completed

    def tensor(self, name: str | View) -> Tensor:
        """The same numbers as `frame[name]`, for any library's `from_dlpack`. "buffer.field" picks a struct's field.

        On an NVIDIA GPU with the extra [cuda], it is in CUDA memory, and the stream that takes it waits for the frame
        while Python goes on. Elsewhere this waits, and gives a CPU tensor.
        """
        view = as_view(name, "tensor")
        fields: tuple[str, ...] = ()
        while view not in self._results:
            if "." not in view.name:
                raise _not_read(as_view(name, "tensor"))
            rest, field = view.name.rsplit(".", 1)
            view, fields = View(rest), (field, *fields)
        with self._gpu.lock:
            result = self._results[view]
            if self._gpu.is_inherited:
                self._gpu.ensure_usable()
            _check_fields(view, fields, result.decoder.data if isinstance(result, Result) else result)
            if type(result) is Result and result.exports and result.exports.can_land:
                result = self._results[view] = result.exports.move(uncropped(view), result)
            if isinstance(result, CudaResult):
                return Tensor(result.tensor(fields))
            array, cuda = select(self[view], fields), cuda_of(self._gpu)
            array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
            return Tensor(CudaArray.of(cuda, array) if cuda else array)

    def __contains__(self, name: object) -> bool:
        return (View(name) if isinstance(name, str) else name) in self._results

    def __iter__(self) -> Iterator[str | View]:
        return map(as_written, self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        """Or numpy would make an array of the names."""
        raise GraphError(self._is_no_array())

    def _is_no_array(self) -> str:
        example = next(iter(self._results), '"screen"')
        return f"({user_site()}): a frame holds an array for each name in read=. Take one first: frame[{example}]."

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        return f"<Frame of {list(self)}>"

    def _repr_html_(self) -> str | None:
        from rendergraph.engine.results.previews import figure

        # A notebook keeps what it has shown. With copies, the buffers go back to their pool.
        arrays = {view: self[view].copy() for view in self._results}
        self._results.update(arrays)
        return "".join(figure(view, array, dict(self._texels)[view]) for view, array in arrays.items()) or None
