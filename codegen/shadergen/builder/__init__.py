"""A build: which templates changed, making each of those anew, and writing the output."""
