"""`shadergen wrap`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from shadergen.cli.common import config_option, json_option, print_json, setting_options
from shadergen.cli.printing import tell
from shadergen.diagnostics import BuildError, Diagnostic, display, plural
from shadergen.inputs.settings import load_settings
from shadergen.model.settings import SETTINGS, Settings
from shadergen.storage import user_folder
from shadergen.wrap import control, running, stand_ins
from shadergen.wrap.client import LOG, PASSED_ON

_REMOTE = ("remote_cache", "remote_read_only")


@click.command(
    "wrap",
    short_help="Speed up any build that calls glslc or glslang.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
@click.option(
    "--install",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write lasting stand-ins, in place of running a command.",
)
@click.option(
    "--record",
    type=click.Path(dir_okay=False),
    help="Also write the calls as a database for `build --commands`.",
)
@click.option("--stats", is_flag=True, help="Say what the resident server has done.")
@click.option("--stop", is_flag=True, help="End the resident server.")
@setting_options("compiler", help="The real compiler [default: the next one on PATH].")
@setting_options("jobs", "cache_dir", *_REMOTE, "offline")
@config_option
@json_option
def command(
    words: tuple[str, ...],
    install: str | None,
    record: str | None,
    stats: bool,
    stop: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Run COMMAND with stand-ins for glslc and glslang, which give the same results sooner.

    It must find the compiler through PATH, or take its path as {glslc} or {glslang} in an argument.
    The calls of slangc are only passed on, and recorded.

    \b
    Examples:
      shadergen wrap -- make -j8
      shadergen wrap --install bin && cmake -B build -DVulkan_GLSLC_EXECUTABLE=$PWD/bin/glslc
    """
    if sum(map(bool, (words, install, stats or stop))) != 1:
        raise click.UsageError("give one of: a COMMAND after --, --install DIR, --stats, --stop")
    if (record and not words) or (as_json and not stats):
        raise click.UsageError("--record needs a COMMAND, and --json needs --stats")
    if stats:
        _print_stats(as_json)
    if stop:
        click.echo(f"stopped {plural(control.stop(), 'server')}", err=as_json)
    elif install:
        _install(Path(os.path.abspath(install)), flags)
    elif words:
        raise SystemExit(_run(words, record and os.path.abspath(record), flags))


def _stand_ins(settings: Settings, flags: Mapping[str, Any]) -> dict[str, stand_ins.StandIn]:
    """The server gets the settings file and these `flags`, and the rest from its environment."""
    own = {name: getattr(settings, name) for name, value in flags.items() if value is not None}
    own["config"] = settings.file or False
    plain = {name: str(value) if isinstance(value, Path) else value for name, value in own.items()}
    return stand_ins.served(stand_ins.real_compilers(settings, tell), plain)


def _install(folder: Path, flags: Mapping[str, Any]) -> None:
    if any(flags[name] is not None for name in _REMOTE):  # its URL may hold credentials
        hint = "set SHADERGEN_REMOTE_CACHE for the build, or name it in the settings"
        raise click.UsageError(f"a lasting stand-in stores no remote cache: {hint}")
    wanted = _stand_ins(load_settings(flags), {name: flags[name] for name in ("jobs", "cache_dir")})
    for name, path in stand_ins.write(folder, wanted).items():
        click.echo(f"{display(path)} stands in for {wanted[name].real[0]}")


def _run(words: tuple[str, ...], record: str | None, flags: Mapping[str, Any]) -> int:
    if record:
        from shadergen.wrap import recording

        earlier = recording.earlier_entries(record)
        if not os.path.exists(record):
            recording.record(record, [], [])  # a bad path shows before the long run
    settings = load_settings(flags)
    wanted = _stand_ins(settings, {"jobs": flags["jobs"]})
    try:  # they stay, since CMake and others remember where they found a compiler
        paths = stand_ins.write(user_folder("data") / "wrap" / stand_ins.name_for(wanted), wanted)
    except BuildError as error:
        hint = "the command runs with the real compilers"
        tell(error.diagnostics[0]._replace(severity="warning", hint=hint))
        paths = {name: each.real[0] for name, each in wanted.items()}
    # As resolved here: the call that starts the server may come from any folder.
    variables = {SETTINGS[name].variable: name for name in ("cache_dir", *_REMOTE)}
    env = {
        variable: str(getattr(settings, name))
        for variable, name in variables.items()
        if flags[name] is not None or variable in os.environ
    }
    with TemporaryDirectory(prefix="shadergen-wrap-", ignore_cleanup_errors=True) as log:
        status = running.run(words, paths, {**env, LOG: log})
        calls = running.read_log(Path(log))

    if record:
        recording.record(record, earlier, calls)
    for warning in dict.fromkeys(call.warning for call in calls if call.warning):
        tell(Diagnostic(warning, hint="the calls went on without it", severity="warning"))
    if not calls and os.environ.get("VULKAN_SDK"):
        hint = "CMake prefers VULKAN_SDK to PATH: name {glslc} as its compiler"
        tell(Diagnostic("no stand-in was called", hint=hint, severity="warning"))
    summary = _counts(Counter(call.outcome for call in calls))
    click.echo(f"shadergen: {summary}", err=True)
    return status


def _counts(outcomes: Mapping[str, int]) -> str:
    each = (f"{outcomes.get(name, 0)} {name}" for name in ("compiled", "cached", PASSED_ON))
    total = sum(outcomes.values())
    return f"{total} call{'' if total == 1 else 's'} ({', '.join(each)})"


def _print_stats(as_json: bool) -> None:
    servers = control.stats()
    if as_json:
        print_json(servers)
        return
    for each in servers:
        click.echo(f"server {each['pid']}, with the cache {each['cache']}")
        click.echo(f"  {_counts(each['outcomes'])}")
        for reason, count in Counter(each["reasons"]).most_common():
            click.echo(f"  {count} {PASSED_ON}: {reason}")
    if not servers:
        click.echo("no server is running")
