"""Keys, the store of compiled shaders, and the record of an output's last build."""
