"""`compiler_supports` in templates and params. Its answers are cached by compiler."""

from __future__ import annotations

import re
from contextlib import closing, suppress

from shadergen.diagnostics import Location
from shadergen.model.jobs import Cause, Flags, Job, Outcome, Staged
from shadergen.model.settings import Settings
from shadergen.storage import digest, read_or_none, seal, unseal, write_atomically
from shadergen.toolchain.pool import Pool
from shadergen.toolchain.session import Session

_NAME = "extension-probe.glsl"  # no shader's name has a dash


class Extensions:
    def __init__(self, session: Session, settings: Settings) -> None:
        self._session = session
        self._settings = settings
        self._known: dict[str, bool] = {}

    def supports(self, extension: str) -> bool:
        if not isinstance(extension, str) or not re.fullmatch(r"\w+", extension, re.ASCII):
            raise ValueError(f"compiler_supports takes the name of an extension, not {extension!r}")
        if extension not in self._known:
            key = digest(f"{self._session.compiler.identity} {extension}")
            path = self._settings.cache_dir / "compilers" / key
            answer = unseal(read_or_none(path))
            if answer is None:
                answer = b"yes" if self._ask(extension) else b"no"
                with suppress(OSError):
                    write_atomically(path, seal(answer))
            self._known[extension] = answer == b"yes"
        return self._known[extension]

    def _ask(self, extension: str) -> bool:
        """Any other complaint, as about the stage or the target, shows that it knows it."""
        text = f"#version 450\n#extension {extension} : require\nvoid main() {{}}\n"
        source = Staged(_NAME, _NAME, text, digest(text), lambda line: Location(_NAME, line), {})
        outcomes: list[Outcome] = []
        with closing(Pool(self._session, 1, self._settings.limits.compile_seconds)) as pool:
            pool.compile(
                source.digest, Job(source, (), Flags("comp", "vulkan1.1")), outcomes.append
            )
            pool.drain()
        (outcome,) = outcomes
        if outcome.interrupted:
            raise ValueError(f"cannot ask for {extension}: {outcome.messages[0].text}")
        return all(message.cause != Cause.UNKNOWN_EXTENSION for message in outcome.messages)
