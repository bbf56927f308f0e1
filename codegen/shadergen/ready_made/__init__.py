"""SPIR-V from any compiler: a file that is there, or one that a command makes."""
