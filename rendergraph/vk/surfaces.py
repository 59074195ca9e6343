"""A Vulkan surface for each window system. No toolkit is asked to make it, since it might load another loader."""

import ctypes
from contextlib import suppress
from typing import Any

from rendergraph.core.errors import DeviceError
from rendergraph.core.native import NativeWindow
from rendergraph.vk.api import vk
from rendergraph.vk.gpu import Gpu, Handle, destroyer

_Pointer = ctypes.c_void_p
# The extension, the function, the create info's sType, and the types of its fields after `flags`.
_KINDS: dict[str, tuple[str, str, int, tuple[Any, ...]]] = {
    "xlib": ("VK_KHR_xlib_surface", "vkCreateXlibSurfaceKHR", 1000004000, (_Pointer, ctypes.c_ulong)),
    "xcb": ("VK_KHR_xcb_surface", "vkCreateXcbSurfaceKHR", 1000005000, (_Pointer, ctypes.c_uint32)),
    "wayland": ("VK_KHR_wayland_surface", "vkCreateWaylandSurfaceKHR", 1000006000, (_Pointer, _Pointer)),
    "win32": ("VK_KHR_win32_surface", "vkCreateWin32SurfaceKHR", 1000009000, (_Pointer, _Pointer)),
    "metal": ("VK_EXT_metal_surface", "vkCreateMetalSurfaceEXT", 1000217000, (_Pointer,)),
}
_GWLP_HINSTANCE = -6


def open_surface(gpu: Gpu, native: NativeWindow) -> Handle:
    kind, handles = _handles(native, gpu.instance.extensions)
    extension, function, tag, types = _KINDS[kind]
    if extension not in gpu.instance.extensions:
        raise cannot_show(gpu, native, f"its driver lacks {extension}")
    if "VK_KHR_swapchain" not in gpu.extensions:
        raise cannot_show(gpu, native, "it lacks VK_KHR_swapchain")
    # The `vulkan` package declares only some systems' structs and functions.
    fields = [(f"field{at}", each) for at, each in enumerate((ctypes.c_int, _Pointer, ctypes.c_uint32, *types))]
    info = type("CreateInfo", (ctypes.Structure,), {"_fields_": fields})(tag, None, 0, *handles)
    instance, out = gpu.instance.raw, vk.ffi.new("VkSurfaceKHR[1]")
    create = vk.ffi.cast("int(*)(void*, void*, void*, void*)", vk.vkGetInstanceProcAddr(instance, function.encode()))
    surface = Handle(gpu, None, destroyer(vk.vkDestroySurfaceKHR, instance, out))
    if result := create(instance, vk.ffi.from_buffer(info), vk.NULL, out):
        out[0] = vk.NULL
        raise cannot_show(gpu, native, f"{function} gave {vk.ffi.string(vk.ffi.cast('VkResult', result))}")
    surface.raw, supported = out[0], vk.ffi.new("VkBool32*")
    vk.vkGetPhysicalDeviceSurfaceSupportKHR(gpu.adapter.raw, gpu.adapter.graphics_family, surface.raw, supported)
    if not supported[0]:
        surface.release()
        gpu.collect()
        raise cannot_show(gpu, native, "its graphics queue cannot present there")
    return surface


def cannot_show(gpu: Gpu, native: NativeWindow, reason: str) -> DeviceError:
    xwayland = " PYGLFW_LIBRARY_VARIANT=x11 opens windows through XWayland." * (native.system == "wayland")
    return DeviceError(
        f"{gpu.adapter.info.name} cannot show this {native.system} window: {reason}. Choose another device, render at "
        f'a size, or give a canvas present_method="bitmap".{xwayland}'
    )


def _handles(native: NativeWindow, extensions: list[str]) -> tuple[str, tuple[int, ...]]:
    if native.system == "cocoa":
        return "metal", (metal_layer(native.window),)
    if native.system == "win32":
        module_of = _function(ctypes.CDLL("user32"), "GetWindowLongPtrW", _Pointer, _Pointer, ctypes.c_int)
        return "win32", (module_of(native.window, _GWLP_HINSTANCE), native.window)
    if native.system == "wayland":
        return "wayland", (native.display, native.window)
    if _KINDS["xcb"][0] in extensions:  # which some drivers have without Xlib's
        with suppress(OSError):
            connection_of = _function(ctypes.CDLL("libX11-xcb.so.1"), "XGetXCBConnection", _Pointer, _Pointer)
            return "xcb", (connection_of(native.display), native.window)
    return "xlib", (native.display, native.window)


def metal_layer(window_or_view: int) -> int:
    """The view's CAMetalLayer, which it is given if it has none, at the density of the display that it is on."""
    objc = ctypes.CDLL("/usr/lib/libobjc.A.dylib")
    ctypes.CDLL("/System/Library/Frameworks/QuartzCore.framework/QuartzCore")
    named = _function(objc, "objc_getClass", _Pointer, ctypes.c_char_p)
    selector = _function(objc, "sel_registerName", _Pointer, ctypes.c_char_p)

    def send(target: int, message: bytes, *arguments: Any, gives: Any = _Pointer) -> Any:
        call = _function(objc, "objc_msgSend", gives, _Pointer, _Pointer, *map(type, arguments))
        return call(target, selector(message), *arguments)

    def is_a(target: int, name: bytes) -> bool:
        return bool(target and send(target, b"isKindOfClass:", _Pointer(named(name)), gives=ctypes.c_bool))

    view = send(window_or_view, b"contentView") if is_a(window_or_view, b"NSWindow") else window_or_view
    if not is_a(layer := send(view, b"layer"), b"CAMetalLayer"):
        layer = send(named(b"CAMetalLayer"), b"layer")
        send(view, b"setLayer:", _Pointer(layer), gives=None)
        send(view, b"setWantsLayer:", ctypes.c_bool(True), gives=None)
    if window := send(view, b"window"):
        scale = send(window, b"backingScaleFactor", gives=ctypes.c_double)
        send(layer, b"setContentsScale:", ctypes.c_double(scale), gives=None)
    return int(layer)


def _function(library: ctypes.CDLL, name: str, gives: Any, *takes: Any) -> Any:
    return ctypes.CFUNCTYPE(gives, *takes)((name, library))
