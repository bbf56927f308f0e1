"""`shadergen test`: runs each shader of an op on many shapes, and compares its results."""
