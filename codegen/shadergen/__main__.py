"""`python -m shadergen`."""

from shadergen.cli import main

main(prog_name="shadergen")
