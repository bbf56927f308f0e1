"""Child processes: programs that run once, and Python workers that serve many calls."""
