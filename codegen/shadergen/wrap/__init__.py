"""`shadergen wrap`: stand-ins for a compiler, which ask a resident server.

A stand-in (`client.c`, or `client.py`) sends its command line to the `server`. That reads it as a
`request`, takes a `snapshot` of the files that it can reach, and `answers` from the cache or from
a worker (`making`). `glslc` and `glslang` say what each of those programs would look for and write.
On any doubt the stand-in runs the real compiler.
"""
