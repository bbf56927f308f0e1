"""The records that the stages hand to each other. Nothing here reads or writes a file.

Modules that every run imports do not postpone annotations, since `NamedTuple` would compile each.
"""
