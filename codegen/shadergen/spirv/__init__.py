"""Reading SPIR-V: a module's interface and requirements."""
