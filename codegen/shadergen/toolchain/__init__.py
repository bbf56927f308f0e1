"""Finding, installing and running compilers."""
