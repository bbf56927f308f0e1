"""`shadergen doctor`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from shadergen.cli.common import config_option, json_option, print_json, setting_options
from shadergen.diagnostics import plural
from shadergen.inputs.settings import load_settings
from shadergen.inspect.doctor import examine
from shadergen.toolchain.validators.find import HOW_TO_GET


@click.command("doctor", short_help="Check the compilers, devices, WGSL validator and caches.")
@setting_options("remote_cache", "remote_read_only")
@config_option
@json_option
def command(as_json: bool, **flags: Any) -> None:
    """Say what this machine offers. Exit 1 if no compiler is installed.

    \b
    Example:
      shadergen doctor --json
    """
    facts = examine(load_settings(flags))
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
            path = "fastest: its library, from memory" if compiler["library"] else path
            lines.append(("compiler", f"{compiler['path']} ({compiler['version']})"))
            lines.append(("speed", f"{path}, {facts['jobs']} at a time"))
        lines.append(("Slang", _about_slang(facts["slang"])))
        for index, device in enumerate(vulkan["devices"]):
            kind = f"{device['type']}, Vulkan {device['api_version']}"
            lines.append((f"device {index}", f"{device['name']} ({kind})"))
        if not vulkan["devices"]:
            lines.append(("devices", vulkan.get("problem", "none")))
        drivers, hint = facts["imitated"].values()
        found = f"Mesa can imitate chips with {', '.join(drivers) or 'no driver'}"
        lines.append(("stats", f"{found}; for more, {hint}" if hint else found))
        for each in facts["wgsl_validators"]:
            found = f"validated by {each['name']} {each['version']}"
            lines.append(("WGSL", f"{each.get('problem', found)} ({each['path']})"))
        if not facts["wgsl_validators"]:
            lines.append(("WGSL", f"no validator; {HOW_TO_GET}"))
        use = f"{cache['size'] / 1e6:,.1f} of {cache['limit'] / 1e6:,.0f} MB"
        lines.append(
            ("cache", f"{cache['path']} ({use}{'' if cache['writable'] else ', read-only'})")
        )
        lines += [("remote", text) for text in _about_the_remote(facts["remote_cache"])]
        click.echo("\n".join(f"{label:<10} {text}" for label, text in lines))
    raise SystemExit(1 if "problem" in compiler else 0)


def _about_slang(slang: dict[str, str]) -> str:
    if "problem" in slang:
        return slang["problem"]
    if slang["library"]:
        return f"{slang['library']} (fastest: its library)"
    return f"{slang['path']} (slow: a process for each shader)"


def _about_the_remote(remote: dict[str, Any] | None) -> Iterator[str]:
    if not remote:
        return
    access = "can be read and written" if remote["writable"] else "can be read"
    yield f"{remote['url']} ({remote['problem'] or access})"
    if last := remote["last_build"]:
        fetched = plural(last["fetched"], "shader")
        yield f"the last build that asked it fetched {fetched} and stored {last['stored']:,}"
        if last["warning"]:
            yield f"that build warned: {last['warning']}"
