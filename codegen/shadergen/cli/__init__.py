"""The command line. One module for each command: options, printing and exit codes."""

import gc
import sys


def main(prog_name: str | None = None) -> None:
    if sys.argv[1:2] == ["--"]:
        del sys.argv[1]
    if sys.argv[1:2] in (["build"], ["gen-vulkan-spv"]):
        import atexit

        from shadergen.cli import stamp

        if stamp.replay():
            return
        # A build makes many objects and little garbage, from its imports on.
        gc.disable()
        atexit.register(gc.freeze)
    if sys.argv[1:2] == ["gen-vulkan-spv"]:
        # It has a parser of its own, and importing click would be a fifth of an idle run.
        from shadergen.cli.drop_in import run

        run(sys.argv[2:])
    else:
        from shadergen.cli.group import commands

        commands(prog_name=prog_name)
