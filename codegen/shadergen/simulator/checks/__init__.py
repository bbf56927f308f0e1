"""What the simulator looks for: races, and values that nothing has set."""
