"""Stand-ins with a server of their own, for the tests of `wrap`."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

KERNEL = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "h.h"
layout(binding = 0) buffer Y { int y[]; };
void main() { y[0] = H * N; }
"""


class Wrapped:
    def __init__(self, project, env):
        self.project, self.env = project, {**project.env, **env}

    def wrap(self, *arguments, env=None, **options):
        return self.project.run("wrap", *arguments, env={**self.env, **(env or {})}, **options)

    def install(self, *arguments):
        self.wrap("--install", "bin", *arguments)
        return self

    def call(self, program, *arguments, folder=None, real=False):
        """The status and both streams. Either kind of program is found through PATH."""
        first = [] if real else [str(self.project.root / "bin")]
        path = os.pathsep.join([*first, self.env["PATH"]])
        done = subprocess.run(
            [program, *arguments],
            executable=shutil.which(program, path=path),
            cwd=folder or self.project.root,
            env={**self.env, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        return done.returncode, done.stdout, done.stderr

    def servers(self):
        return json.loads(self.wrap("--stats", "--json").stdout)


@contextmanager
def wrapped(project, client="c"):
    """A socket's path must be short, so its folder is not among pytest's."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as servers:
        names = ("XDG_RUNTIME_DIR", "XDG_DATA_HOME", "LOCALAPPDATA")
        own = Wrapped(project, {**dict.fromkeys(names, servers), "SHADERGEN_WRAP_CLIENT": client})
        try:
            yield own
        finally:
            own.wrap("--stop")
