"""`shadergen build`."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

import click

from shadergen.builder import pipeline
from shadergen.cli import stamp
from shadergen.cli.common import config_option, json_option, setting_options
from shadergen.cli.printing import progress, summary, tell
from shadergen.diagnostics import BuildError, Diagnostic, display, plural, some
from shadergen.inputs.settings import load_settings
from shadergen.languages.targets import TARGETS
from shadergen.model.result import Result
from shadergen.model.settings import SETTINGS

_CODE = tuple(f".{target.ending}" for target in TARGETS.values())


@click.command("build", short_help="Build the shaders and their registry.")
@click.argument("sources", nargs=-1, type=click.Path(), metavar="[SOURCE_DIR]...")
@setting_options(*(name for name, setting in SETTINGS.items() if setting.flag))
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

    if watch:
        from shadergen.builder.watch import builds

        for build in builds(flags):
            _report(build, as_json, explain, "watch")

    def once() -> Result:
        with progress() as listener:
            settings = load_settings(flags)
            result = pipeline.run(settings, check=check, may_shard=True, listener=listener)
        if not (check or result.diagnostics):
            again = result.repeated()
            text = _json(again, (), explain) if as_json else summary(again, stamp.SECONDS)
            stamp.save(settings, result.signatures, text)
        return result

    raise SystemExit(0 if _report(once, as_json, explain, "check" if check else "") else 1)


def _report(build: Callable[[], Result], as_json: bool, explain: bool, mode: str) -> bool:
    started = time.perf_counter()
    try:
        result = build()
        diagnostics = result.diagnostics
    except BuildError as error:
        result, diagnostics = None, error.diagnostics
    tell(*diagnostics)
    if as_json:
        click.echo(_json(result, diagnostics, explain))
    elif result is None:
        errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
        if errors > 1 or mode == "watch":
            click.echo(f"{plural(errors, 'error')}; the output is unchanged", err=True)
    elif mode == "check":
        click.echo(f"{display(result.output)} is up to date ({plural(result.shaders, 'shader')})")
    else:
        for name, reason in result.reasons.items() if explain else ():
            click.echo(f"{name}: {reason}")
        line = summary(result, f"{time.perf_counter() - started:.2f}")
        touched = [PurePath(name).stem for name in result.changed if name.endswith(_CODE)]
        click.echo(
            f"{line}: {some(touched, 6) or 'no shader changed'}" if mode == "watch" else line
        )
    return result is not None


def _json(result: Result | None, diagnostics: Sequence[Diagnostic], explain: bool) -> str:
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
    return json.dumps(data)
