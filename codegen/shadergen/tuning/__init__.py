"""Tuning: which of an op's shaders is the fastest on a device, at which sizes.

`shadergen tune` checks and times the `entrants` (`measure`, the only part that needs a device).
For a device without Python, a C++ program is given a `job` and prints `results`. `contest` decides
from the timings alone, and `writing` stores each outcome as a case of an `entry` in the tuning
file. A build loads the entries (`reading`) and keeps the cases whose shaders have not changed
since.
"""
