"""Finding a compiler, running it in batches, and reading the SPIR-V that it writes."""
