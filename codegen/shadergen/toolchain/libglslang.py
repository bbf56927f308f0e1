"""Compiles from memory through glslang's C interface, as its program does. Only for workers."""

from __future__ import annotations

import ctypes
import re
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from shadergen.model.jobs import Flags
from shadergen.toolchain import library
from shadergen.toolchain.find import Compiler, library_named
from shadergen.toolchain.shaderc import Resolver

# In the order of `glslang_stage_t`.
_STAGES = "vert tesc tese geom frag comp rgen rint rahit rchit rmiss rcall task mesh".split()
_SPIRV_OF_VULKAN = (0, 3, 5, 6, 6)  # by minor versions
_SPIRV_AND_VULKAN_RULES = 1 << 3 | 1 << 4
_Include = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p, c_size_t)
_Free = CFUNCTYPE(c_int, c_void_p, c_void_p)
_RESULTS = {
    "shader_create": c_void_p,
    "shader_get_info_log": c_char_p,
    "shader_get_preprocessed_code": c_char_p,
    "program_create": c_void_p,
    "program_get_info_log": c_char_p,
    "program_SPIRV_get_messages": c_char_p,
    "program_SPIRV_get_ptr": c_void_p,
    "program_SPIRV_get_size": c_size_t,
}


class _GlslangHeader(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("content", c_char_p), ("length", c_size_t))


class _GlslangInput(ctypes.Structure):
    _fields_ = (
        ("language_stage_client_and_target", c_int * 6),
        ("code", c_char_p),
        ("version_profile_and_rules", c_int * 5),
        ("resource", c_void_p),
        ("include_system", _Include),
        ("include_local", _Include),
        ("free", _Free),
        ("context", c_void_p),
    )


class LibGlslang:
    def __init__(self, compiler: Compiler) -> None:
        """Raises OSError or AttributeError if these are no such libraries."""
        self._library = ctypes.CDLL(library_named("glslang", compiler.parts) or "/")
        limits = ctypes.CDLL(
            library_named("glslang-default-resource-limits", compiler.parts) or "/"
        )
        limits.glslang_default_resource.restype = c_void_p
        self._limits = limits.glslang_default_resource()
        for name, kind in _RESULTS.items():
            getattr(self._library, f"glslang_{name}").restype = kind
        self._library.glslang_initialize_process()

    def compile(
        self,
        source: bytes,
        preamble: bytes,
        resolve: Resolver | None,
        flags: Flags,
        entry_point: tuple[bytes, bytes],
    ) -> bytes | None:
        """Empty after an error. None after a warning, or where the program could differ.

        `entry_point` has its name in the code and in the source, where those are given.
        """
        lib, stage = self._library, _STAGES.index(flags.stage)
        given: list[_GlslangHeader] = []  # they must live as long as the call

        def include(name: bytes, includer: bytes, quoted: bool) -> int | None:
            if not (resolve and (found := resolve(name, includer, quoted))):
                return None
            given.append(_GlslangHeader(*found, len(found[1])))
            return ctypes.addressof(given[-1])

        vulkan = int(flags.target_env[-1])
        spirv = int(flags.target_spv[-1]) if flags.target_spv else _SPIRV_OF_VULKAN[vulkan]
        about = _GlslangInput(
            (1, stage, 1, 1 << 22 | vulkan << 12, 1, 1 << 16 | spirv << 8),
            source,
            (100, 1, 0, 0, _SPIRV_AND_VULKAN_RULES),
            self._limits,
            _Include(lambda _, name, includer, depth: include(name, includer, False)),
            _Include(lambda _, name, includer, depth: include(name, includer, True)),
            _Free(lambda *_: 0),
        )
        shader = c_void_p(lib.glslang_shader_create(ctypes.byref(about)))
        try:
            lib.glslang_shader_set_preamble(shader, preamble)
            if entry_point[0]:
                lib.glslang_shader_set_entry_point(shader, entry_point[0])
            if entry_point[1]:
                lib.glslang_shader_set_source_entry_point(shader, entry_point[1])
            if not resolve:
                lib.glslang_shader_set_preprocessed_code(shader, source)
            elif not lib.glslang_shader_preprocess(shader, ctypes.byref(about)):
                return b""
            elif _is_lossy(lib.glslang_shader_get_preprocessed_code(shader)):
                return None
            else:  # only this step takes includes, and the macros are expanded by now
                lib.glslang_shader_set_preamble(shader, b"")
            is_good = lib.glslang_shader_parse(shader, ctypes.byref(about))
            if not is_good or lib.glslang_shader_get_info_log(shader):
                return None if is_good or resolve else b""
            return self._generate(shader, stage, flags)
        finally:
            lib.glslang_shader_delete(shader)

    def _generate(self, shader: c_void_p, stage: int, flags: Flags) -> bytes | None:
        lib = self._library
        program = c_void_p(lib.glslang_program_create())
        try:
            lib.glslang_program_add_shader(program, shader)
            is_linked = lib.glslang_program_link(program, _SPIRV_AND_VULKAN_RULES)
            if not (is_linked and lib.glslang_program_map_io(program)):
                return b""
            # The first switches of `glslang_spv_options_t`, which has grown with each version.
            switches = bytes([0, 0, flags.optimize == "none", flags.optimize == "size"])
            lib.glslang_program_SPIRV_generate_with_options(program, stage, switches + bytes(124))
            messages = (lib.glslang_program_get_info_log, lib.glslang_program_SPIRV_get_messages)
            if any(ask(program) for ask in messages):
                return None
            size = 4 * lib.glslang_program_SPIRV_get_size(program)
            return ctypes.string_at(lib.glslang_program_SPIRV_get_ptr(program), size)
        finally:
            lib.glslang_program_delete(program)


def _is_lossy(preprocessed: bytes) -> bool:
    """The preprocessor writes strings without their escapes, and joins the words of a pragma."""
    text = re.sub(rb'(?m)^ *#line \d+ "[^"\\\n]*"$', b"", preprocessed)
    return b'"' in text or b"#pragma" in text


@cache
def load(compiler: Compiler) -> LibGlslang | None:
    return library.opened(LibGlslang, compiler)
