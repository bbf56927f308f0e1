"""`shadergen gen-wgsl-headers`, which stands in for ExecuTorch's gen_wgsl_headers.py."""

from __future__ import annotations

import click

from shadergen.builder.wgsl_headers import generate
from shadergen.cli.common import setting_options
from shadergen.cli.printing import echo, tell
from shadergen.diagnostics import plural


@click.command("gen-wgsl-headers", short_help="Stand in for ExecuTorch's gen_wgsl_headers.py.")
@click.argument("backend", default=".")
@click.option("--check", is_flag=True, help="Write nothing, and fail if a file is out of date.")
@click.option("--banner", metavar="FILE", help="The comment that starts each file, as a licence.")
@setting_options("validate", help="Whether Dawn or wgpu checks the shaders.  [default: auto]")
@setting_options("cache_dir", type=str, metavar="DIR", help="The cache.  [default: the user's]")
@click.option("--config", metavar="FILE", help="A settings file; none is searched for.")
def command(backend: str, check: bool, banner: str | None, **flags: str | None) -> None:
    """Write a header beside each shader of BACKEND/runtime/ops, and the registry's source.

    BACKEND is ExecuTorch's backends/webgpu, or the top of the checkout.

    \b
    Example:
      shadergen gen-wgsl-headers backends/webgpu --banner banner.txt --check
    """
    result = generate(backend, banner, check, flags)
    tell(*result.diagnostics)
    written = f"{plural(len(result.changed), 'file')} written" if result.changed else "up to date"
    echo(f"{plural(result.shaders, 'shader')}, {written}")
