"""Slang's library, which does what slangc does without starting anew for each shader."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_uint32, c_void_p

from shadergen.diagnostics import Location, fault

_LANGUAGE_VERSION = 2025
_SET_COMMAND_LINE_MODE = 63  # in ICompileRequest's table of methods; it has no C function
_Listener = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)


class SlangSession:
    """For a worker of its own, since the library can crash."""

    def __init__(self, path: str) -> None:
        try:
            self._library = library = ctypes.CDLL(path)
            create = library.slang_createGlobalSession2
        except (OSError, AttributeError) as error:
            raise fault(f"cannot load Slang's library: {error}", Location(path)) from None
        # SlangGlobalSessionDesc, as slangc has it: its size, two versions, and GLSL turned on.
        description = (c_uint32 * 20)(80, 0, _LANGUAGE_VERSION, 1)
        self._session = c_void_p()
        if create(description, byref(self._session)) < 0:
            raise fault("Slang's library does not start", Location(path))
        library.spCreateCompileRequest.restype = c_void_p

    def run(self, arguments: Sequence[str]) -> tuple[bool, str]:
        """Whether slangc would succeed, and what it would print."""
        library, said = self._library, list[bytes]()
        request = c_void_p(library.spCreateCompileRequest(self._session))
        listener = _Listener(lambda text, _: said.append(text))
        library.spSetDiagnosticCallback(request, listener, None)
        methods = ctypes.cast(request, POINTER(POINTER(c_void_p)))[0]
        ctypes.CFUNCTYPE(None, c_void_p)(methods[_SET_COMMAND_LINE_MODE])(request)
        words = (c_char_p * len(arguments))(*map(os.fsencode, arguments))
        status = library.spProcessCommandLineArguments(request, words, c_int(len(arguments)))
        succeeded = status >= 0 and library.spCompile(request) >= 0
        library.spDestroyCompileRequest(request)
        return succeeded, b"".join(said).decode("utf-8", "replace")
