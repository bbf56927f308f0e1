"""`shadergen schema`."""

import click

from shadergen.inspect.schemas import SCHEMAS, schema_text


@click.command("schema", short_help="Print a JSON Schema, for an editor.")
@click.argument("kind", type=click.Choice(list(SCHEMAS)))
def command(kind: str) -> None:
    """Print the JSON Schema of params files, of op definitions or of shadergen.toml.

    \b
    Example:
      shadergen schema params > .schemas/params.json
    """
    click.echo(schema_text(kind), nl=False)
