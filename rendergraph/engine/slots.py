"""The frames in flight."""

from rendergraph.vk.gpu import Gpu


class Slots:
    """Frame n uses slot n % count: its transform buffers and its command buffer."""

    def __init__(self, gpu: Gpu, count: int) -> None:
        self._gpu, self.count = gpu, count
        self.frames = 0
        self.serials = [0] * count  # of the submission that last used each slot

    @property
    def usable(self) -> bool:
        """False once the device is lost, or this is a fork, whose mapped memory is its parent's."""
        return not self._gpu.unusable

    def next_free(self) -> int:
        """The next frame's slot, once the GPU is done with it."""
        slot = self.frames % self.count
        if self.serials[slot] > self._gpu.queue.completed:
            with self._gpu.lock:
                self._gpu.ensure_usable()
                self._gpu.queue.wait(self.serials[slot])
        return slot
