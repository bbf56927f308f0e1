"""`shadergen build`."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import click

from shadergen.builder import pipeline
from shadergen.cli.common import config_option, json_option, remote_options
from shadergen.cli.printing import progress, summary, tell
from shadergen.diagnostics import BuildError, display, plural, some
from shadergen.inputs.settings import check_option, load_settings
from shadergen.languages import LANGUAGES
from shadergen.model.result import Result
from shadergen.model.settings import NAME_STYLES, OPTIMIZE_LEVELS, TARGET_ENVS, VALIDATE_MODES
from shadergen.presets import PRESETS

_FOLDER = click.Path(file_okay=False)
_CODE = tuple(f".{language.code_ending}" for language in LANGUAGES.values())
_FILE = click.Path(dir_okay=False)


def _checked(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    try:
        if value is not None:
            check_option(str(parameter.name), value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return value


def _assignments(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    for value in values:
        if "=" not in value or not value.partition("=")[0].strip().isidentifier():
            raise click.BadParameter(f"expected KEY=VALUE, got {value!r}")
    return values


@click.command("build", short_help="Build the shaders and their registry.")
@click.argument("sources", nargs=-1, type=click.Path(), metavar="[SOURCE_DIR]...")
@click.option("-o", "--output", type=_FOLDER, help="The output folder [default: generated].")
@click.option(
    "-D",
    "define",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_assignments,
    help="A global template variable.",
)
@click.option(
    "--macro",
    "macros",
    multiple=True,
    metavar="NAME[=VALUE]",
    callback=_checked,
    help="A preprocessor macro for every shader [default value: 1].",
)
@click.option(
    "--language",
    type=click.Choice(list(LANGUAGES)),
    multiple=True,
    help="[default: glsl, or wgsl where there is no GLSL shader]",
)
@click.option(
    "--validate",
    type=click.Choice(VALIDATE_MODES),
    help="Whether Dawn or wgpu checks WGSL.  [default: auto]",
)
@click.option("--prelude", type=_FILE, help="Text to put after each shader's #version line.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Skip files, as .gitignore does.")
@click.option(
    "--names", type=click.Choice(NAME_STYLES), help="With path, names have their folders."
)
@click.option("--commands", type=_FILE, help="Build the calls of a compilation database.")
@click.option("-I", "include_dirs", multiple=True, type=_FOLDER, help="An extra include folder.")
@click.option("-j", "--jobs", type=int, callback=_checked, help="[default: the usable CPUs]")
@click.option("-O", "--optimize", type=click.Choice(OPTIMIZE_LEVELS), help="[default: none]")
@click.option("-g", "--debug/--no-debug", default=None, help="Keep debug information.")
@click.option("--target-env", type=click.Choice(TARGET_ENVS), help="[default: vulkan1.1]")
@click.option("--target-spv", metavar="1.0..1.6", callback=_checked, help="The SPIR-V version.")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Read files as that project does.")
@click.option("--compiler", metavar="PATH|pinned", help="glslc or glslang [default: search].")
@click.option("--cache-dir", type=click.Path(), help="[default: the user's cache folder]")
@click.option("--offline/--no-offline", default=None, help="Never download a compiler.")
@remote_options
@click.option(
    "--shard",
    metavar="K/N",
    callback=_checked,
    help="Compile the K-th of N shares into the caches, and write no output.",
)
@click.option("--cluster", metavar="ADDRESS", help="Compile on a Dask scheduler's workers.")
@click.option("--name", callback=_checked, help="Module and namespace [default: shader_registry].")
@click.option("--only", multiple=True, metavar="GLOB", help="Keep only the shaders that match.")
@click.option("--compress/--no-compress", default=None, help="Embed the SPIR-V compressed.")
@click.option(
    "--cpp-shards",
    type=int,
    callback=_checked,
    metavar="N",
    help="Spread the SPIR-V over N more .cpp files.",
)
@click.option("--arrays/--no-arrays", default=None, help="Also write plain C++ arrays.")
@click.option("--depfile", type=_FILE, help="Write one for Make or Ninja.")
@click.option("--depfile-target", metavar="PATH", help="The target that the depfile names.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the output is out of date.")
@click.option("--explain", is_flag=True, help="Say why each shader was compiled.")
@click.option("--watch", is_flag=True, help="Build again whenever a file is saved.")
@config_option
@json_option
def command(check: bool, explain: bool, watch: bool, as_json: bool, **flags: Any) -> None:
    """Build the shaders of the source folders, by default templates/ and params/.

    \b
    Example:
      shadergen build -O performance --only "conv2d*" -D precision=mediump
    """
    modes = {"--watch": watch, "--check": check, "--shard": flags["shard"]}
    if len(given := [flag for flag, value in modes.items() if value]) > 1:
        raise click.UsageError(f"{given[0]} and {given[1]} exclude each other")

    def once() -> Result:
        with progress() as listener:
            settings = load_settings(flags)
            return pipeline.run(settings, check=check, may_shard=True, listener=listener)

    if not watch:
        raise SystemExit(0 if _report(once, as_json, explain, "check" if check else "") else 1)

    from shadergen.builder.watch import builds

    for build in builds(flags):
        _report(build, as_json, explain, "watch")


def _report(build: Callable[[], Result], as_json: bool, explain: bool, mode: str) -> bool:
    started = time.perf_counter()
    try:
        result = build()
        diagnostics = result.diagnostics
    except BuildError as error:
        result, diagnostics = None, error.diagnostics
    tell(*diagnostics)
    if as_json:
        data: dict[str, Any] = {
            key: getattr(result, key, 0) for key in ("shaders", "compiled", "cached")
        }
        data["diagnostics"] = [diagnostic.to_json() for diagnostic in diagnostics]
        if result and result.remote:
            data["remote"] = result.remote._asdict()
        if result and result.workers:
            data["workers"] = result.workers
        if explain:
            data["reasons"] = dict(result.reasons) if result else {}
        click.echo(json.dumps(data))
    elif result is None:
        errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
        if errors > 1 or mode == "watch":
            click.echo(f"{plural(errors, 'error')}; the output is unchanged", err=True)
    elif mode == "check":
        click.echo(f"{display(result.output)} is up to date ({plural(result.shaders, 'shader')})")
    else:
        for name, reason in result.reasons.items() if explain else ():
            click.echo(f"{name}: {reason}")
        line = summary(result, time.perf_counter() - started)
        touched = [PurePath(name).stem for name in result.changed if name.endswith(_CODE)]
        click.echo(
            f"{line}: {some(touched, 6) or 'no shader changed'}" if mode == "watch" else line
        )
    return result is not None
