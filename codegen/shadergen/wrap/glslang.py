"""The manners of `glslang`."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence

from shadergen.model.jobs import Flags
from shadergen.model.variants import STAGES
from shadergen.store.local import Store
from shadergen.toolchain import half_constants, libglslang
from shadergen.toolchain.find import Compiler
from shadergen.wrap.manners import CallProduct, Manners, Targets, in_rows
from shadergen.wrap.request import CallRequest, NotUnderstood
from shadergen.wrap.snapshot import Includer, Snapshot

_FOR_THE_LIBRARY = {"-V", "-V100", "--target-env", "-S", "-Os", "-Od", "-s", "--quiet"}
_ENTRY_POINT_FLAGS = ("-e", "--entry-point", "--sep", "--source-entrypoint")


class GlslangManners(Manners):
    also = {**dict.fromkeys(_ENTRY_POINT_FLAGS, True), "-g0": False, "-R": False}

    def folders(self, path: str, outer: tuple[str, ...]) -> tuple[str, ...]:
        end = max(path.rfind("/"), path.rfind("\\"))
        return tuple(dict.fromkeys([path[:end] if end >= 0 else ".", *outer]))

    def join(self, folder: str, name: str) -> str:
        return f"{folder}/{name}".replace("\\", "/")

    def targets(self, request: CallRequest) -> Targets:
        output = request.outputs.get("-o") or os.path.basename(request.call.output)
        depfile = request.outputs.get("--depfile", "")
        shows_paths = {"--absolute-path", "-gV", "-gVS"} & set(request.call.words)
        if "-" in (output, depfile) or output == depfile or shows_paths:
            raise NotUnderstood("its outputs are of a rare kind")
        return Targets(output, depfile, output)

    def redirection(self, output: str, depfile: str) -> dict[str, str]:
        return {"-o": output, "--depfile": depfile}

    def as_text(self, code: bytes, request: CallRequest, compiler: Compiler) -> str:
        version = compiler.version.removeprefix("Glslang Version: ").replace(":", "")
        numbers = "\t" + in_rows(code, 8, ",\n\t") + "\n"
        if name := request.call.variable:
            numbers = f"\t #pragma once\nconst uint32_t {name}[] = {{\n{numbers}}};\n"
        return f"\t// {version}\n{numbers}"

    def in_depfile_order(self, paths: Sequence[str]) -> list[str]:
        return sorted(paths, key=os.fsencode)

    def escape(self, path: str) -> str:
        return re.sub(r"([ :#\[\]\\])", r"\\\1", path).replace("$", "$$")

    def compile(
        self, request: CallRequest, snapshot: Snapshot, compiler: Compiler, store: Store
    ) -> CallProduct | None:
        call, loaded = request.call, libglslang.load(compiler)
        stage = call.stage or request.source.removesuffix(".glsl").rpartition(".")[2]
        flags = {e.words[0]: e.value for e in request.arguments if e.role in ("", "own")}
        entry, source_entry = flags.pop("-e", ""), flags.pop("--source-entrypoint", "")
        is_plain = flags.keys() <= _FOR_THE_LIBRARY and not flags.keys() >= {"-Os", "-Od"}
        if not (loaded and is_plain and stage in STAGES):
            return None
        if any(b"__FILE__" in each or b"\0" in each for each in snapshot.contents):
            return None  # the library takes no name, and no length
        if snapshot.contents[0].startswith(BOM_UTF8):
            return None  # only the program skips it
        macros = (f"#define {each.replace('=', ' ', 1)}\n" for each in request.values("define"))
        includer = Includer(snapshot)
        code = loaded.compile(
            snapshot.contents[0],
            os.fsencode("".join(macros)),
            includer.include if snapshot.links else None,
            Flags(stage, call.target_env or "vulkan1.0", call.optimize, False, call.target_spv),
            (os.fsencode(entry), os.fsencode(source_entry)),
        )
        if code == b"":
            raise NotUnderstood("it has errors")
        if not code or half_constants.suspects(code):
            return None
        return CallProduct(code, list(includer.reached))
