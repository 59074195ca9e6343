"""Headless EGL for the two OpenGL peers."""

import ctypes
import os

EGL_EXTENSIONS = 0x3055


def device_index():
    """The first EGL device that is not a software one; GLCONTEXT_DEVICE_INDEX overrides."""
    if "GLCONTEXT_DEVICE_INDEX" in os.environ:
        return int(os.environ["GLCONTEXT_DEVICE_INDEX"])
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    lookup = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    lookup.restype = pointer
    query = ctypes.CFUNCTYPE(integer, integer, pointer, pointer)(lookup(b"eglQueryDevicesEXT"))
    text = ctypes.CFUNCTYPE(ctypes.c_char_p, pointer, integer)(lookup(b"eglQueryDeviceStringEXT"))
    devices, count = (pointer * 32)(), integer()
    query(32, devices, ctypes.byref(count))
    extensions = [text(device, EGL_EXTENSIONS) or b"" for device in devices[: count.value]]
    return min(
        range(len(extensions)),
        default=0,
        key=lambda i: (b"NV_device_cuda" not in extensions[i], b"software" in extensions[i]),
    )


def options():
    return {"device_index": device_index(), "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
