"""Keys, the store of compiled shaders, and the check that nothing changed."""
