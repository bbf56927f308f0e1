"""Calls of glslc and glslang that someone else made: reading them, and naming their shaders."""
