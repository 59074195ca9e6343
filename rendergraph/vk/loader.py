"""Finding Vulkan's loader, which the `vulkan` package opens as it is imported."""

import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from rendergraph.core.errors import DeviceError

GET_LOADER = (
    "`apt install libvulkan1` on Debian and Ubuntu, `dnf install vulkan-loader` on Fedora, the graphics driver on "
    "Windows, `brew install vulkan-loader molten-vk` on macOS, or conda-forge's libvulkan-loader"
)


@cache
def bindings() -> Any:
    """The `vulkan` package."""
    try:
        import vulkan
    except OSError:
        places = _places()
    else:
        return vulkan
    for path in filter(Path.is_file, places):
        try:
            return _import_with(path)
        except OSError:  # it may be for another processor, as Intel's Homebrew is on Apple silicon
            continue
    looked = f" Looked for: {', '.join(map(str, places))}." if places else ""
    raise DeviceError(f"No Vulkan loader was found. Install it: {GET_LOADER}.{looked}")


def _places() -> list[Path]:
    """macOS looks for a library's bare name in none of these, and hides DYLD_LIBRARY_PATH from what a script starts."""
    named = [os.environ.get(name) for name in ("VULKAN_SDK", "HOMEBREW_PREFIX")]
    prefixes = dict.fromkeys(filter(None, [*named, sys.base_prefix, "/opt/homebrew", "/usr/local", "/opt/local"]))
    return [Path(prefix, "lib", "libvulkan.1.dylib") for prefix in prefixes] if sys.platform == "darwin" else []


def _import_with(path: Path) -> Any:
    """The package takes no path, so it is lent an `ffi` that knows one. A custom pass's own import then works too."""
    declarations: Any = sys.modules["vulkan._vulkancache"]  # the failed import has left it behind
    ffi = declarations.ffi
    declarations.ffi = _Opened(ffi, ffi.dlopen(str(path)))
    try:
        package = import_module("vulkan")
        for module in package, import_module("vulkan._vulkan"):
            vars(module)["ffi"] = ffi
    finally:
        declarations.ffi = ffi
    return package


class _Opened:
    def __init__(self, ffi: Any, library: Any) -> None:
        self._ffi, self._library = ffi, library

    def dlopen(self, name: str) -> Any:
        return self._library

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ffi, name)
