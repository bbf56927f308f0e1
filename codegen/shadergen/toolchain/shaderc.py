"""Compiles from memory with libshaderc, as glslc itself does. Only a worker loads it."""

from __future__ import annotations

import ctypes
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_void_p

from shadergen.model.jobs import Flags, Job

# The values of `shaderc_shader_kind` and `shaderc_optimization_level`.
_KINDS = {
    "vert": 0, "frag": 1, "comp": 2, "geom": 3, "tesc": 4, "tese": 5, "rgen": 14, "rahit": 15,
    "rchit": 16, "rmiss": 17, "rint": 18, "rcall": 19, "task": 26, "mesh": 27,
}  # fmt: skip
_LEVELS = {"none": 0, "size": 1, "performance": 2}
_Resolve = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_int, c_char_p, c_size_t)
_Release = CFUNCTYPE(None, c_void_p, c_void_p)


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
        """The code, and what the program would print."""
        library, source = self._library, job.source.text.encode("utf-8", "replace")
        headers = {header.name.encode(): header.text for header in job.headers}
        given: list[_IncludeResult] = []  # they must live as long as the call

        def resolve(data: int, name: bytes, kind: int, includer: bytes, depth: int) -> int:
            # The program finds a header in the folder above, and debug information says so.
            found = b"../" + name if name in headers else b""
            text = headers.get(name, "Cannot find or open include file.").encode("utf-8", "replace")
            given.append(_IncludeResult(found, len(found), text, len(text)))
            return ctypes.addressof(given[-1])

        options, callbacks = (
            self._options(job.flags),
            (_Resolve(resolve), _Release(lambda *_: None)),
        )
        library.shaderc_compile_options_set_include_callbacks(options, *callbacks, None)
        about = (c_size_t(len(source)), _KINDS[job.flags.stage], job.source.name.encode(), b"main")
        result = c_void_p(library.shaderc_compile_into_spv(self._compiler, source, *about, options))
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
