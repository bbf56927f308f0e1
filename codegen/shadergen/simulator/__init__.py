"""Executes compute SPIR-V in NumPy, all invocations at once, and checks as it goes.

`kernel.py` turns a module into blocks of Python functions, which `instructions/` supplies.
`machine.py` runs them for a batch of workgroups, and `checks/` watches what they do.

Every value is an array with a row for each of its numbers and a column for each invocation, which
is called a lane. A value that all lanes share has one column.
"""
