"""`shadergen lsp`."""

import click

from shadergen.diagnostics import fault


@click.command("lsp", short_help="Serve an editor: errors as you type, hover, definitions.")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some clients add it
def command() -> None:
    """Speak the Language Server Protocol on stdin and stdout. An editor starts it.

    \b
    Example:
      shadergen lsp
    """
    try:
        from shadergen.editor.server import serve
    except ModuleNotFoundError as missing:
        hint = "it is shadergen's extra `lsp`: pip install pygls"
        raise fault(f"the language server needs the package {missing.name}", hint=hint) from None
    serve()
