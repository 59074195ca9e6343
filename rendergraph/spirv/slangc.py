"""A stand-in for the `slangc` program, which the slangpy wheel lacks. It is run as a script, never imported.

    python slangc.py LIBRARY OUTPUT ARGUMENT...

It writes OUTPUT.spv and OUTPUT.json, the reflection. With an empty OUTPUT, it only runs the compiler.
"""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_size_t, c_void_p
from pathlib import Path


def _blob(fetch: Callable[[object], int]) -> bytes:
    blob = c_void_p()
    if fetch(ctypes.byref(blob)) < 0 or not blob:
        return b""
    # After IUnknown's three methods come getBufferPointer and getBufferSize.
    methods = ctypes.cast(blob, ctypes.POINTER(ctypes.POINTER(ctypes.CFUNCTYPE(c_size_t, c_void_p))))[0]
    return ctypes.string_at(methods[3](blob), methods[4](blob))


def main(library: str, output: str, *arguments: str) -> int:
    slang = ctypes.CDLL(library)
    slang.spCreateSession.restype = slang.spCreateCompileRequest.restype = slang.spGetReflection.restype = c_void_p
    slang.spGetDiagnosticOutput.restype = c_char_p
    request = c_void_p(slang.spCreateCompileRequest(c_void_p(slang.spCreateSession(None))))
    argv = (c_char_p * len(arguments))(*(argument.encode() for argument in arguments))
    failed = slang.spProcessCommandLineArguments(request, argv, len(argv)) < 0 or slang.spCompile(request) < 0
    if output and not failed:
        code = _blob(lambda out: slang.spGetTargetCodeBlob(request, 0, out))
        reflection = _blob(
            lambda out: slang.spReflection_ToJson(c_void_p(slang.spGetReflection(request)), request, out)
        )
        Path(f"{output}.spv").write_bytes(code)
        Path(f"{output}.json").write_bytes(reflection.rstrip(b"\0"))
        failed = not code
    sys.stderr.buffer.write(slang.spGetDiagnosticOutput(request) or b"")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
