"""Compiles from memory with libshaderc, as glslc itself does. Only a worker loads it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_void_p
from typing import NamedTuple

from shadergen.model.jobs import Flags, Job

# Given a name, its includer and whether it is in quotes: the header's path and content.
Resolver = Callable[[bytes, bytes, bool], tuple[bytes, bytes] | None]

# The values of `shaderc_shader_kind`: for a stage that is set, and for one that may be changed.
_KINDS = {
    "vert": (0, 7), "frag": (1, 8), "comp": (2, 9), "geom": (3, 10), "tesc": (4, 11),
    "tese": (5, 12), "rgen": (14, 20), "rahit": (15, 21), "rchit": (16, 22), "rmiss": (17, 23),
    "rint": (18, 24), "rcall": (19, 25), "task": (26, 28), "mesh": (27, 29),
}  # fmt: skip
_ANY_KIND = (6, 6)
_NOT_FOUND = b"Cannot find or open include file."
_LEVELS = {"none": 0, "size": 1, "performance": 2}
_Resolve = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_int, c_char_p, c_size_t)
_Release = CFUNCTYPE(None, c_void_p, c_void_p)


class ShadercInput(NamedTuple):
    name: bytes
    text: bytes
    resolve: Resolver
    macros: Sequence[tuple[bytes, bytes]] = ()
    ending: str = ""  # gives the stage, if the flags have none


class _IncludeResult(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("name_length", c_size_t),
        ("content", c_char_p),
        ("content_length", c_size_t),
        ("user_data", c_void_p),
    )


class Shaderc:
    def __init__(self, path: str) -> None:
        """Raises OSError or AttributeError if this is no such library."""
        self._library = library = ctypes.CDLL(path)
        library.shaderc_compiler_initialize.restype = c_void_p
        library.shaderc_compile_options_initialize.restype = c_void_p
        library.shaderc_compile_into_spv.restype = c_void_p
        library.shaderc_result_get_bytes.restype = c_void_p
        library.shaderc_result_get_length.restype = c_size_t
        library.shaderc_result_get_error_message.restype = c_char_p
        self._compiler = c_void_p(library.shaderc_compiler_initialize())

    @staticmethod
    def takes(flags: Flags) -> bool:
        """Further flags, and finding the stage, are the program's business."""
        return bool(flags.stage) and not flags.extra

    def compile(self, job: Job) -> tuple[bytes | None, str]:
        headers = {header.name.encode(): header.text for header in job.headers}

        def resolve(name: bytes, includer: bytes, quoted: bool) -> tuple[bytes, bytes] | None:
            if name not in headers:
                return None
            # The program finds a header in the folder above, and debug information says so.
            return b"../" + name, headers[name].encode("utf-8", "replace")

        text = job.source.text.encode("utf-8", "replace")
        return self.run(ShadercInput(job.source.name.encode(), text, resolve), job.flags)

    def run(self, source: ShadercInput, flags: Flags) -> tuple[bytes | None, str]:
        """The code, and what the program would print."""
        library = self._library
        given: list[_IncludeResult] = []  # they must live as long as the call

        def resolve(data: int, name: bytes, kind: int, includer: bytes, depth: int) -> int:
            path, text = source.resolve(name, includer, kind == 0) or (b"", _NOT_FOUND)
            given.append(_IncludeResult(path, len(path), text, len(text)))
            return ctypes.addressof(given[-1])

        options, callbacks = self._options(flags), (_Resolve(resolve), _Release(lambda *_: None))
        library.shaderc_compile_options_set_include_callbacks(options, *callbacks, None)
        for name, value in source.macros:
            macro = (name, c_size_t(len(name)), value, c_size_t(len(value)))
            library.shaderc_compile_options_add_macro_definition(options, *macro)
        kind = _KINDS[flags.stage][0] if flags.stage else _KINDS.get(source.ending, _ANY_KIND)[1]
        about = (source.text, c_size_t(len(source.text)), kind, source.name, b"main")
        result = c_void_p(library.shaderc_compile_into_spv(self._compiler, *about, options))
        code = None
        if library.shaderc_result_get_compilation_status(result) == 0:
            size = library.shaderc_result_get_length(result)
            code = ctypes.string_at(library.shaderc_result_get_bytes(result), size)
        log = library.shaderc_result_get_error_message(result).decode(errors="replace")
        library.shaderc_result_release(result)
        library.shaderc_compile_options_release(options)
        return code, log

    def _options(self, flags: Flags) -> c_void_p:
        library = self._library
        options = c_void_p(library.shaderc_compile_options_initialize())
        if flags.debug:
            library.shaderc_compile_options_set_generate_debug_info(options)
        library.shaderc_compile_options_set_optimization_level(options, _LEVELS[flags.optimize])
        vulkan = 1 << 22 | int(flags.target_env[-1]) << 12
        library.shaderc_compile_options_set_target_env(options, 0, vulkan)
        if flags.target_spv:
            spirv = 1 << 16 | int(flags.target_spv[-1]) << 8
            library.shaderc_compile_options_set_target_spirv(options, spirv)
        return options
