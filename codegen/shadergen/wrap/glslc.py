"""The manners of `glslc`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from shadergen.model.jobs import Flags, Outcome
from shadergen.spirv.module import stage_of
from shadergen.storage import digest
from shadergen.store.keys import optimized_key
from shadergen.store.local import Store
from shadergen.toolchain import half_constants, library
from shadergen.toolchain.drivers.call import STREAM
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.shaderc import ShadercInput
from shadergen.wrap.hash_order import in_hash_order
from shadergen.wrap.manners import CallProduct, Manners, Targets, in_rows
from shadergen.wrap.request import CallRequest, NotUnderstood
from shadergen.wrap.snapshot import Includer, Snapshot

_ENDING = re.compile(r"\.([^./\\]*)$")


class GlslcManners(Manners):
    writes_depfile_first = True
    newline = "\n"

    def folders(self, path: str, outer: tuple[str, ...]) -> tuple[str, ...]:
        return (path[: max(path.rfind("/"), path.rfind("\\"), 0)],)

    def join(self, folder: str, name: str) -> str:
        return f"{folder}/{name}" if folder and not folder.endswith("/") else folder + name

    def targets(self, request: CallRequest) -> Targets:
        given = request.outputs
        output = given.get("-o") or os.path.basename(request.call.output)
        depfile = given.get("-MF", f"{output}.d") if "-MD" in given else ""
        is_named = "-o" in given or (not request.call.as_text and ("-c" in given or not depfile))
        is_stray = not depfile and {"-MF", "-MT"} & given.keys()
        formats = sum(flag.startswith("-mfmt") for flag in given)
        is_mixed = depfile and (STREAM in (output, depfile) or output == depfile)
        if not is_named or is_stray or formats > 1 or is_mixed:
            raise NotUnderstood("its outputs are of a rare kind")
        return Targets(output, depfile, given.get("-MT", output))

    def redirection(self, output: str, depfile: str) -> dict[str, str]:
        return {"-o": output, "-MD": "", "-MF": depfile}

    def as_text(self, code: bytes, request: CallRequest, compiler: Compiler) -> str:
        numbers = in_rows(code, 4, ",\n")
        return f"{{{numbers}}}\n" if request.call.as_text == "-mfmt=c" else f"{numbers}\n"

    def in_depfile_order(self, paths: Sequence[str]) -> list[str]:
        return in_hash_order(paths)

    def compile(
        self, request: CallRequest, snapshot: Snapshot, compiler: Compiler, store: Store
    ) -> CallProduct | None:
        call, loaded = request.call, library.load(compiler)
        if not loaded or set(call.flags) - {"-w", "-Werror"}:  # these two change no silent shader
            return None
        includer = Includer(snapshot)
        pairs = [os.fsencode(each).partition(b"=")[::2] for each in request.values("define")]
        if any(b"__" in name for name, _ in pairs):
            return None  # only the program warns of these
        name, ending = os.fsencode(request.source), "".join(_ENDING.findall(request.source))
        source = ShadercInput(name, snapshot.contents[0], includer.include, pairs, ending)
        level = "none" if call.optimize == "default" else call.optimize
        flags = Flags(
            call.stage, call.target_env or "vulkan1.0", level, call.debug, call.target_spv
        )

        code, log = loaded.shaderc.run(source, flags._replace(optimize="none"))
        if not code:
            raise NotUnderstood("it has errors")
        if log or half_constants.suspects(code):
            return None
        if level != "none":  # a build has the same key for this step
            staged = flags._replace(stage=stage_of(code))
            key = optimized_key(digest(code), staged, compiler.identity)
            if known := store.get(key, Outcome):
                code = known.code
            elif (
                code := loaded.optimizer_alone(code, staged) or loaded.shaderc.run(source, flags)[0]
            ):
                store.put(key, Outcome(code, digest=digest(code)))
        return CallProduct(code, list(includer.reached)) if code else None
