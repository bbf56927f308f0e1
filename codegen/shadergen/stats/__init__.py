"""`shadergen stats`: what the drivers of real and imitated GPUs say that each shader costs."""
