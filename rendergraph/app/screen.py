"""Keeps a renderer's presenter fit for its surface, whose window may come, go or be replaced."""

from collections.abc import Callable
from weakref import WeakMethod

from rendergraph.core.checks import refuse
from rendergraph.core.native import NativeWindow
from rendergraph.engine.context import DeviceContext
from rendergraph.present.closing import is_held_here
from rendergraph.present.surface import Surface, tenants_of
from rendergraph.vk.pixels import PixelPresenter
from rendergraph.vk.presenter import Presenter
from rendergraph.vk.swapchain import Swapchain


class Screen:
    def __init__(self, surface: Surface, context: DeviceContext, close_renderer: Callable[[], None]) -> None:
        self.surface, self._context, self._close_renderer = surface, context, WeakMethod(close_renderer)
        self._kept: object = None  # the renderer, for as long as its swapchain may have to be destroyed in a hurry
        self._presenter: Presenter | None = None
        self._native: NativeWindow | None = None
        self._tenants = tenants_of(surface)
        self._tenants.all.add(self)

    def presenter(self) -> Presenter:
        native, context = self.surface.native, self._context
        if self._presenter and not self._presenter.is_lost and (native is self._native or native == self._native):
            return self._presenter
        if not isinstance(native, NativeWindow | None):
            raise refuse("Surface.native", f"must be a NativeWindow or None, not {type(native).__name__}.")
        self._tenants.vacate()
        self.leave_window()
        self._native = native
        if native:
            self._tenants.present, self._kept = self, self._close_renderer()
            self._presenter = Swapchain(context.allocator, context.pipelines, native)
        else:
            self._presenter = PixelPresenter(context.allocator, context.pipelines, self.surface.present)
        return self._presenter

    @property
    def is_busy(self) -> bool:
        return is_held_here(self._context.gpu.lock)

    def leave_window(self) -> None:
        if presenter := self._presenter:
            with self._context.gpu.lock:
                presenter.is_lost = True  # so that it is never used again, if Ctrl-C ends its closing
                presenter.close()
                self._presenter = None
        if self._tenants.present is self:
            self._tenants.present = self._kept = None

    def close_renderer(self) -> None:
        if close := self._close_renderer():
            close()

    def close(self) -> None:
        self._tenants.all.discard(self)
        self.leave_window()
