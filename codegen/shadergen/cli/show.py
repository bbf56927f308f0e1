"""`shadergen show`."""

from __future__ import annotations

from pathlib import Path

import click

from shadergen.cli.common import built_option, json_option, output_folder, print_json
from shadergen.diagnostics import fault, suggest
from shadergen.inspect.built import read_manifest, registrations, target_of
from shadergen.inspect.diff import describe
from shadergen.inspect.disassemble import disassemble
from shadergen.languages import DEFAULT
from shadergen.model.names import Names
from shadergen.model.values import label
from shadergen.storage import read_or_none


@click.command("show", short_help="Show one shader: parameters, interface and source.")
@click.argument("name", metavar="SHADER")
@click.option("-d", "--disassemble", "assembly", is_flag=True, help="Also show the SPIR-V as text.")
@built_option
@json_option
def command(name: str, assembly: bool, built: Path | None, as_json: bool) -> None:
    """Show a built shader's parameters, interface and rendered source.

    \b
    Example:
      shadergen show conv2d_pw_2x2 --disassemble
    """
    output = output_folder(built)
    manifest = read_manifest(output)
    if name not in manifest["shaders"]:
        raise fault(f"there is no shader '{name}'", hint=suggest(name, manifest["shaders"]))
    shader = manifest["shaders"][name]
    shader["keys"] = [{"op": op, "key": key} for op, key in registrations(manifest)[name]]
    target, names = target_of(manifest), Names()
    if assembly and target.is_text:
        raise fault(f"{name} is {target.name}, so it has no SPIR-V to disassemble")
    source = output / names.source(name, shader.get("language", DEFAULT.name))
    shader["source"] = (read_or_none(source) or b"").decode("utf-8", "replace")
    if assembly and not (output / names.code(name)).exists():
        raise fault(f"there is no SPIR-V file of {name}", hint="build with spirv in --emit")
    if assembly:
        shader["disassembly"] = disassemble((output / names.code(name)).read_bytes())
    if as_json:
        print_json(shader)
        return

    click.echo(
        f"{name}: {shader['stage']} shader of {shader['template']}, {shader['size']:,} bytes"
    )
    lines = shader["source"].splitlines()
    sections = {
        "registered": [f"{each['op']}: {each['key']}" for each in shader["keys"]],
        "parameters": [f"{key} = {label(value)}" for key, value in shader["params"].items()],
        "metadata": [f"{key} = {value}" for key, value in shader["metadata"].items()],
        **describe(shader["interface"]),
        "subgroup size": [str(shader["subgroup_size"])] if shader.get("subgroup_size") else [],
        "source": [f"{number:4}  {line}".rstrip() for number, line in enumerate(lines, 1)],
        "disassembly": shader.get("disassembly", "").splitlines(),
    }
    for title, items in sections.items():
        if items:
            click.echo("\n  ".join([f"\n{title}", *items]))
