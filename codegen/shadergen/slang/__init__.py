"""Slang: its entry points and modules, its compiler, and what that says."""
