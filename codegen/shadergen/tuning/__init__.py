"""Tuning: measuring winners, the file that records them, and which of them still hold."""
