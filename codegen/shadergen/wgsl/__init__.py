"""Reads WGSL: its syntax, its interface and what it requires of a device."""
