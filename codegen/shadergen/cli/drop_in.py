"""`shadergen gen-vulkan-spv`, which stands in for PyTorch's and ExecuTorch's script.

Their build files rely on argparse's ways: several values after one flag, and abbreviations.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence
from functools import partial

from shadergen.builder import pipeline
from shadergen.cli import stamp
from shadergen.cli.printing import (
    echo,
    progress,
    reporting_errors,
    summary,
    tell,
)
from shadergen.inputs.settings import load_settings
from shadergen.model.settings import DropIn, Settings


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="shadergen gen-vulkan-spv",
        description="Write the spv.cpp that ExecuTorch's or PyTorch's Vulkan runtime links.",
        formatter_class=partial(argparse.HelpFormatter, width=100),  # asking the terminal is slow
        epilog="Example: shadergen gen-vulkan-spv -i glsl -o out -c glslc -t out/cache --optimize",
    )
    add = parser.add_argument
    add("-i", "--glsl-paths", nargs="+", default=["."], metavar="DIR", help="the source folders")
    add("-o", "--output-path", required=True, metavar="DIR", help="where spv.cpp goes")
    add("-c", "--glslc-path", metavar="PATH", help="the compiler, or `pinned` (default: search)")
    add("-t", "--tmp-dir-path", metavar="DIR", help="the cache (default: the user's)")
    add("--env", nargs="*", default=[], metavar="KEY=VALUE", help="global template variables")
    add("--preset", choices=("executorch", "pytorch"), default="executorch")
    add("--nthreads", type=int, default=-1, metavar="N", help="compilers at once; -1 for all CPUs")
    add("--config", metavar="FILE", help="a settings file; none is searched for")
    for *names, what in (
        ("-f", "--force-rebuild", "compile every shader, whatever the cache holds"),
        ("--replace-u16vecn", "use 32-bit integers in place of 16-bit ones"),
        ("--auto-use-mediump", "use mediump in variants whose dtypes are all half"),
        ("--optimize", "optimize for performance"),
        ("--optimize_size", "optimize for size"),
        ("--spv_debug", "keep debug information"),
    ):
        add(*names, action="store_true", help=what)
    return parser


@reporting_errors()
def run(arguments: Sequence[str]) -> None:
    started = time.perf_counter()
    parser = _parser()
    options = parser.parse_args(arguments)
    assignments = [item for item in options.env if item.strip()]
    if wrong := [item for item in assignments if "=" not in item]:
        parser.error(f"--env: expected KEY=VALUE, got {wrong[0]!r}")
    optimize = "size" if options.optimize_size else "performance" if options.optimize else "none"
    flags = {
        "sources": options.glsl_paths,
        "output": options.output_path,
        "compiler": options.glslc_path or None,
        "cache_dir": options.tmp_dir_path,
        "define": assignments,
        "preset": options.preset,
        "jobs": options.nthreads if options.nthreads > 0 else None,
        "optimize": optimize,
        "debug": options.spv_debug,
        "config": options.config or False,
        "language": "glsl",
        "compress": False,
        "cpp_shards": 0,
        "emit": Settings._field_defaults["emit"],
    }
    drop_in = DropIn(options.replace_u16vecn, options.auto_use_mediump)
    settings = load_settings(flags)._replace(drop_in=drop_in)
    with progress() as listener:
        result = pipeline.run(settings, force=options.force_rebuild, listener=listener)
    tell(*result.diagnostics)
    echo(summary(result, f"{time.perf_counter() - started:.2f}"))
    if not (result.diagnostics or options.force_rebuild):
        stamp.save(settings, result.signatures, summary(result.repeated(), stamp.SECONDS))
