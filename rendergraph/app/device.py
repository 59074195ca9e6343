"""Devices, as users see them."""

import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

from rendergraph.core.errors import DeviceError, user_site
from rendergraph.present.closing import PUT_OFF, is_held_here
from rendergraph.vk.adapters import DeviceInfo, adapters
from rendergraph.vk.features import short_names
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.instance import Instance
from rendergraph.vk.process import refuse_if_forked

if TYPE_CHECKING:
    from rendergraph.engine.context import DeviceContext

_COLLECTOR_PATIENCE = 0.4  # seconds. In a finalizer, Ctrl-C would be swallowed.
_ENGINE = "rendergraph.engine.engine"


@contextmanager
def _loading_the_engine() -> Iterator[None]:
    """A driver can take a third of a second to open a device, and needs no GIL for it."""

    def load() -> None:
        with suppress(Exception):  # the import that needs it raises the same
            import_module(_ENGINE)
            import_module("platformdirs")

    loader = None if _ENGINE in sys.modules else threading.Thread(target=load, daemon=True)
    if loader:
        with suppress(RuntimeError):  # a process may have no threads to spare
            loader.start()
    try:
        yield
    finally:
        if loader and loader.is_alive():
            loader.join()


class Device:
    """A Vulkan device that renderers can share, with their meshes, textures and pipelines.

    `select` is one of `devices()` or its index, part of a name, or a kind such as "discrete" or "cpu"; the default is
    RENDERGRAPH_DEVICE, or else the fastest kind. With `validation`, or RENDERGRAPH_VALIDATION=1, a message from the
    validation layer raises `DeviceError`. `rays=False` opens it without ray tracing, which on NVIDIA's driver saves
    about 0.2 s and 134 MB.
    """

    def __init__(
        self, select: int | str | DeviceInfo | None = None, *, validation: bool = False, rays: bool = True
    ) -> None:
        select = select.index if isinstance(select, DeviceInfo) else select
        chosen = os.environ.get("RENDERGRAPH_DEVICE") or None if select is None else select
        validation = bool(validation) or os.environ.get("RENDERGRAPH_VALIDATION", "0") not in ("", "0")
        self._gpu = Gpu(chosen, validation, bool(rays), _loading_the_engine())
        self._finalizer = weakref.finalize(self, self._gpu.close, _COLLECTOR_PATIENCE)
        self._finalizer.atexit = False
        self._renderers: weakref.WeakSet[Any] = weakref.WeakSet()
        self._open: DeviceContext | None = None
        try:
            from rendergraph.engine import context

            self._open = context.DeviceContext(self._gpu)
        except BaseException:
            self._finalizer()
            raise

    @property
    def info(self) -> DeviceInfo:
        """Which device this is."""
        return self._gpu.adapter.info

    @property
    def features(self) -> frozenset[str]:
        """Short names, such as "geometry", for what it has of the things that a device may lack."""
        return short_names(self._gpu.adapter.features) | ({"async_compute"} if self._gpu.compute else set())

    @property
    def _context(self) -> "DeviceContext":
        self._gpu.ensure_usable()
        if self._open is None:
            raise DeviceError(f"({user_site()}): the device is closed. Make a new one.")
        return self._open

    def close(self) -> None:
        """Close its renderers and free it. Arrays that were read back stay valid."""
        if is_held_here(self._gpu.lock):
            PUT_OFF.add(self.close)
            for renderer in list(self._renderers):
                renderer.close()
            return
        try:
            for renderer in list(self._renderers):
                renderer.close()
        finally:
            if self._open:
                self._open.uploads.close()
            self._open = None
            self._finalizer.detach()
            self._gpu.close()
        self._gpu.instance.raise_reports()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Device {self.info.index}: {self.info.name}>"


def devices() -> list[DeviceInfo]:
    """Every Vulkan device of this machine."""
    refuse_if_forked()
    instance = Instance(validation=False)
    try:
        return [adapter.info for adapter in adapters(instance)]
    finally:
        instance.destroy()
