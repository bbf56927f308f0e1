"""The Python registry. These modules are copied into every generated package.

shadergen itself uses them too, so the look-up rule exists once. They need only the standard
library, and import little of it: `typing` and `dataclasses` cost more than the rest together.
For more than the public methods, the other packages go through `internals`, which is not copied.
"""
