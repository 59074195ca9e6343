"""Starts GLFW on the window system that is there.

On Linux, the `glfw` package has a library for X11 and one for Wayland, and picks by XDG_SESSION_TYPE alone when it is
imported. imgui-bundle imports it with a library of its own, which has no Wayland.
"""

import ctypes
import importlib
import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_LIBRARY = "PYGLFW_LIBRARY"


def start_glfw() -> tuple[Any, str]:
    """The `glfw` module, ready for use; or None, and the reason."""
    reasons = []
    for system in _systems() or [""]:
        try:
            glfw = _binding(system)
        except (ImportError, OSError) as error:
            reasons.append(f"GLFW cannot be loaded: {error}")
            continue
        started, reason = attempt(glfw.init)
        if started:
            return glfw, ""
        reasons.append(reason)
    return None, "; ".join(dict.fromkeys(reasons))


def attempt(function: Callable[..., Any], *arguments: object) -> tuple[Any, str]:
    """Call GLFW, and return the result with the reason for a failure, which its binding gives as a warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = function(*arguments)
    reasons = (re.sub(r"^\(\d+\) b(['\"])(.*)\1$", r"\2", str(each.message)) for each in caught or ())  # (code) bytes
    return result, "; ".join(reasons) or "GLFW gives no reason"


def _systems() -> list[str]:
    """Those to try, in order. It is empty where there is no choice, or the user has made it."""
    environment, named = os.environ, os.environ.get(_LIBRARY)
    if sys.platform != "linux" or (named and Path(named).parent.name != "imgui_bundle"):
        return []
    if (variant := environment.get("PYGLFW_LIBRARY_VARIANT", "").lower()) in ("x11", "wayland"):
        return [variant]
    session = environment.get("XDG_SESSION_TYPE")
    has_wayland = session == "wayland" or environment.get("WAYLAND_DISPLAY") or environment.get("WAYLAND_SOCKET")
    systems = ["wayland"] * bool(has_wayland) + ["x11"] * bool(environment.get("DISPLAY"))
    return systems[::-1] if session == "x11" else systems


def _binding(system: str) -> Any:
    """It stays the one module `glfw`, so that the program's own calls reach the same library."""
    glfw, spec = sys.modules.get("glfw"), find_spec("glfw")
    library = Path(spec.origin).parent / system / "libglfw.so" if system and spec and spec.origin else None
    if not (system and library and library.exists()) or (glfw and _will_do(glfw, system)):
        return importlib.import_module("glfw")
    if system == "wayland":
        _load_imguis_library()
    ctypes.CDLL(str(library))  # if it fails, then before the module is taken apart
    before = os.environ.get(_LIBRARY)
    os.environ[_LIBRARY] = str(library)
    try:
        if glfw:
            for name, _ in inspect.getmembers(glfw, inspect.isfunction):  # it defines those that its library has
                delattr(glfw, name)
            importlib.reload(sys.modules["glfw.library"])
            return importlib.reload(glfw)
        return importlib.import_module("glfw")
    finally:
        del os.environ[_LIBRARY]
        if before is not None:
            os.environ[_LIBRARY] = before


def _load_imguis_library() -> None:
    """ImGui links to the first libglfw.so.3 that was loaded, and cannot be imported unless that one has X11."""
    if (spec := find_spec("imgui_bundle")) and spec.origin:
        with suppress(OSError):
            ctypes.CDLL(str(Path(spec.origin).with_name("libglfw.so.3")))


def _will_do(glfw: Any, system: str) -> bool:
    """One that has been started may have windows, and so must stay. GLFW 3.3 cannot be asked."""
    if not hasattr(glfw, "get_platform"):
        return True
    is_started = attempt(glfw.get_platform)[0]
    return bool(is_started or glfw.platform_supported(getattr(glfw, f"PLATFORM_{system.upper()}")))
