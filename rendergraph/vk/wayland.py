"""Vertical sync under Wayland, with a limit on the wait.

A compositor never asks a hidden window for another frame, and in FIFO mode Mesa waits for that inside
vkQueuePresentKHR, where no Ctrl-C reaches. So the swapchain is a mailbox, and the wait is made here.
"""

import ctypes
import select
import time
from functools import cache
from typing import Any

from rendergraph.core.native import NativeWindow
from rendergraph.vk.api import call_noting

_PATIENCE = 0.1  # seconds, and so the time between the frames of a hidden window
_FRAME = 3  # the opcode of wl_surface.frame


@cache
def _client() -> Any:
    library = ctypes.CDLL("libwayland-client.so.0")
    for name in ("wl_display_create_queue", "wl_proxy_create_wrapper", "wl_proxy_marshal_constructor"):
        getattr(library, name).restype = ctypes.c_void_p
    return library


class FrameCallbacks:
    """Its events have a queue of their own, so that waiting for them runs none of the toolkit's handlers."""

    def __init__(self, native: NativeWindow) -> None:
        self._wl = wl = _client()
        self._display, self._surface = ctypes.c_void_p(native.display), ctypes.c_void_p(native.window)
        self._queue = ctypes.c_void_p(wl.wl_display_create_queue(self._display))
        self._callbacks: list[int] = []  # the one that the compositor has yet to answer, if any

    def request(self) -> None:
        """Before a frame is presented: the request takes effect with it."""
        if self._callbacks:
            return
        wl = self._wl
        surface = ctypes.c_void_p(wl.wl_proxy_create_wrapper(self._surface))
        try:
            wl.wl_proxy_set_queue(surface, self._queue)
            interface = ctypes.byref(ctypes.c_char.in_dll(wl, "wl_callback_interface"))
            call_noting(self._callbacks, wl.wl_proxy_marshal_constructor, surface, _FRAME, interface, None)
        finally:
            wl.wl_proxy_wrapper_destroy(surface)

    def wait(self) -> None:
        """Until the compositor wants another frame, or for as long as it takes to see that it does not."""
        deadline = time.monotonic() + _PATIENCE
        while self._callbacks and (left := deadline - time.monotonic()) > 0:
            if not self._read(left):
                self._forget()
                self._wl.wl_display_dispatch_queue_pending(self._display, self._queue)

    def _read(self, seconds: float) -> bool:
        """False once the answer is there, or the connection is broken. Other threads may be reading it too."""
        wl, display = self._wl, self._display
        prepared: list[int] = []
        read: list[int] = []
        try:
            call_noting(prepared, wl.wl_display_prepare_read_queue, display, self._queue)
            if prepared == [0]:
                wl.wl_display_flush(display)
                poll = select.poll()  # type: ignore[attr-defined,unused-ignore]
                poll.register(wl.wl_display_get_fd(display), 1)  # POLLIN
                if poll.poll(1000 * seconds):
                    call_noting(read, wl.wl_display_read_events, display)
        finally:
            if prepared == [0] and not read:  # or every later reader would wait for this one
                wl.wl_display_cancel_read(display)
        return prepared == [0] and read != [-1]

    def _forget(self) -> None:
        if self._callbacks and (callback := self._callbacks.pop()):
            self._wl.wl_proxy_destroy(ctypes.c_void_p(callback))

    def close(self) -> None:
        self._forget()
        queue, self._queue = self._queue, ctypes.c_void_p()
        if queue:
            self._wl.wl_event_queue_destroy(queue)
