"""`shadergen stats`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from shadergen.cli import op_options
from shadergen.cli.common import config_option, gpu_option, json_option, print_json, print_table
from shadergen.cli.printing import progress, tell
from shadergen.cli.stats_table import print_figures
from shadergen.diagnostics import Diagnostic, display, fault, needing_the_run_extra, some
from shadergen.inputs.files import Files
from shadergen.inputs.settings import load_settings
from shadergen.model.settings import Settings
from shadergen.model.values import read_scalar
from shadergen.registry.hardware import spell_version
from shadergen.registry.registry import Registry
from shadergen.transaction import Transaction

with needing_the_run_extra():
    from shadergen.stats import baseline, mesa, survey
    from shadergen.stats.constants import GivenConstant
    from shadergen.stats.gpus import Gpu
    from shadergen.stats.model import FAILED, Measurement, Specialization


def _constants(
    context: click.Context, parameter: click.Parameter, texts: Any
) -> list[GivenConstant]:
    given: dict[str, list[Any]] = {}
    for text in texts:
        name, _, listed = text.partition("=")
        values = [read_scalar(each.strip()) for each in listed.split(",")]
        if not all(isinstance(each, int | float) for each in values):
            raise click.BadParameter(
                f"expected NAME=V1,V2 with numbers, true or false, got {text!r}"
            )
        plain = [each if isinstance(each, bool) else each + 0 for each in values]
        given.setdefault(name.strip(), []).extend(plain)
    return [GivenConstant("*", name, values, "--constant") for name, values in given.items()]


_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("stats", short_help="Show what each shader costs on GPUs, also imitated ones.")
@click.argument("patterns", metavar="[GLOB]...", nargs=-1)
@gpu_option
@click.option(
    "--constant",
    "constants",
    multiple=True,
    metavar="NAME=V1,V2",
    callback=_constants,
    help="Values of a specialization constant, by its name or id.",
)
@click.option("--baseline", "file", type=_FILE, help="Exit 1 on more spills or less occupancy.")
@click.option("--update", is_flag=True, help="Write the baseline.")
@click.option("--disassemble", is_flag=True, help="Print the machine code.")
@click.option("--list", "lists", is_flag=True, help="List the GPUs that can be compiled for.")
@click.option("--write-profile", "profile", type=_FILE, help="Describe one GPU, for [profiles].")
@config_option
@json_option
def command(
    patterns: tuple[str, ...],
    gpus: tuple[str, ...],
    constants: list[GivenConstant],
    file: Path | None,
    update: bool,
    disassemble: bool,
    lists: bool,
    profile: Path | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Build, and have drivers compile the compute shaders: registers, spills and occupancy.

    \b
    Examples:
      shadergen stats --gpu navi31 --gpu adreno740
      shadergen stats "matmul*" --gpu navi31 --constant TILE=16,32
      shadergen stats --gpu navi31 --baseline stats.json --update
    """
    settings = load_settings({"config": config})
    if lists:
        _list(settings, as_json)
        return
    gpus = tuple(dict.fromkeys(gpus or settings.stats.get("gpus") or [""]))
    if profile:
        _write_profile(settings, gpus, profile)
        return
    if disassemble and (file or update or as_json):
        raise click.UsageError("--disassemble takes no --baseline, --update or --json")
    file = file or settings.stats.get("baseline")
    if update and not file:
        raise click.UsageError("--update needs --baseline FILE")
    registry = op_options.build(settings)
    if not (wanted := survey.chosen(settings, registry, patterns, constants)):
        raise fault("there is no compute shader among these")
    if disassemble:
        _disassemble(settings, registry, gpus, wanted)
        return

    recorded = baseline.read(file, Files(settings.limits.file_size), update) if file else {}
    with progress("compiling") as listener:
        listener.start(len(gpus) * len(wanted))
        results = survey.measure(settings, registry, gpus, wanted, listener.tick)
    if file and update:
        _update(file, recorded, results, registry, settings)
    problems = list(baseline.compare(file, recorded, results)) if file else _failures(results)
    failed = any(each.severity == "error" for each in problems)
    if as_json:
        print_json({"ok": not failed, "results": [each._asdict() for each in results]})
    else:
        print_figures(results)
    tell(*problems)
    raise SystemExit(int(failed))


def _failures(results: Sequence[Measurement]) -> list[Diagnostic]:
    failed = (each for each in results if each.status == FAILED)
    return [Diagnostic(f"{each.label} on {each.gpu}: {each.problem}") for each in failed]


def _update(
    file: Path,
    recorded: baseline.Baseline,
    results: Sequence[Measurement],
    registry: Registry,
    settings: Settings,
) -> None:
    measured, built = {each.shader for each in results}, set(registry.names())
    before = {(gpu, label) for gpu, own in recorded.items() for label in own.shaders}
    baseline.update(
        file,
        recorded,
        results,
        lambda name: name not in measured and (name in built or bool(settings.only)),
    )
    if gone := sorted({label for gpu, label in before if label not in recorded[gpu].shaders}):
        tell(Diagnostic(f"the baseline no longer has {some(gone)}", severity="note"))
    hint = "it is recorded, so the gate lets it pass from now on"
    tell(*(each._replace(severity="warning", hint=hint) for each in _failures(results)))
    tell(Diagnostic(f"wrote {display(file)}: commit that file", severity="note"))


def _list(settings: Settings, as_json: bool) -> None:
    found = survey.offered(settings)
    if as_json:
        print_json({"gpus": found})
        return
    kinds = {False: "real", True: "imitated"}
    if rows := [(e["gpu"], kinds[e["imitated"]], e["driver"]) for e in found if e["driver"]]:
        print_table(("gpu", "kind", "driver"), rows)
    for each in found:
        if not each["driver"] and not each["imitated"]:
            click.echo(each["problem"])
    if lacking := [each["gpu"] for each in found if each["imitated"] and not each["driver"]]:
        click.echo(f"for {', '.join(lacking)}: {mesa.INSTALL_HINT}")


def _write_profile(settings: Settings, gpus: Sequence[str], path: Path) -> None:
    if len(gpus) > 1:
        raise click.UsageError("--write-profile takes one --gpu")
    with closing(Gpu(gpus[0], settings, None)) as gpu:
        offer = gpu.ask("offer")
    profile = {
        "version": 1,
        "api-version": f"{spell_version(gpu.facts.profile.limits['apiVersion'])}.0",
        "label": gpu.name,
        "description": f"What {gpu.driver} offers on {gpu.facts.profile.name}",
        "capabilities": ["device"],
    }
    document = {"capabilities": {"device": offer}, "profiles": {"VP_SHADERGEN_device": profile}}
    with Transaction() as transaction:
        transaction.write_named(str(path), f"{json.dumps(document, indent=2)}\n".encode())
    click.echo(f"wrote {display(path)}", err=True)


def _disassemble(
    settings: Settings, registry: Registry, gpus: Sequence[str], wanted: Sequence[Specialization]
) -> None:
    for name in gpus:
        with closing(Gpu(name, settings, registry)) as gpu:
            for each in wanted:
                click.echo(f"; {each.shader} on {gpu.name} ({gpu.driver}), with {each.constants}")
                click.echo(gpu.disassemble(each))
