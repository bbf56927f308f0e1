"""The outside validators of WGSL: Dawn through Node, and wgpu. shadergen installs neither."""
