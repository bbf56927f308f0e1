"""Templates become GLSL that knows where each line came from."""
