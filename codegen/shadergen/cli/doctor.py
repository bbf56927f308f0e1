"""`shadergen doctor`."""

from __future__ import annotations

import click

from shadergen.cli.common import config_option, json_option, print_json
from shadergen.inputs.settings import load_settings
from shadergen.inspect.doctor import examine
from shadergen.toolchain.validators.find import HOW_TO_GET


@click.command("doctor", short_help="Check the compiler, devices, WGSL validator and cache.")
@config_option
@json_option
def command(config: str | None, as_json: bool) -> None:
    """Say what this machine offers. Exit 1 if no compiler is installed.

    \b
    Example:
      shadergen doctor --json
    """
    facts = examine(load_settings({"config": config}))
    compiler, vulkan, cache = facts["compiler"], facts["vulkan"], facts["cache"]
    if as_json:
        print_json(facts)
    else:
        lines = [("shadergen", f"{facts['shadergen']} on Python {facts['python']}")]
        lines.append(("settings", facts["settings"] or "none"))
        if "problem" in compiler:
            lines.append(("compiler", compiler["problem"]))
        else:
            path = "fast: batches" if compiler["batches"] else "slow: a process for each shader"
            lines.append(("compiler", f"{compiler['path']} ({compiler['version']})"))
            lines.append(("speed", f"{path}, {facts['jobs']} at a time"))
        for index, device in enumerate(vulkan["devices"]):
            kind = f"{device['type']}, Vulkan {device['api_version']}"
            lines.append((f"device {index}", f"{device['name']} ({kind})"))
        if not vulkan["devices"]:
            lines.append(("devices", vulkan.get("problem", "none")))
        for each in facts["wgsl_validators"]:
            found = f"validated by {each['name']} {each['version']}"
            lines.append(("WGSL", f"{each.get('problem', found)} ({each['path']})"))
        if not facts["wgsl_validators"]:
            lines.append(("WGSL", f"no validator; {HOW_TO_GET}"))
        use = f"{cache['size'] / 1e6:,.1f} of {cache['limit'] / 1e6:,.0f} MB"
        lines.append(
            ("cache", f"{cache['path']} ({use}{'' if cache['writable'] else ', read-only'})")
        )
        click.echo("\n".join(f"{label:<10} {text}" for label, text in lines))
    raise SystemExit(1 if "problem" in compiler else 0)
