"""Ops: their definitions, formulas, checks and plans."""
