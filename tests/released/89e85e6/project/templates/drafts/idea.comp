Not a shader yet.
