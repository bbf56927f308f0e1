"""Tuning: which of an op's shaders is the fastest on a device.

`shadergen tune` times the shaders (`measure`, the only module that needs a device) and stores the
winner of each `contest` as an `entry` of the tuning file (`writing`). A build loads the entries
(`reading`) and keeps those whose shaders have not changed since (`current`).
"""
