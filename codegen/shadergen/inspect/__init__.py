"""Reading an output back: what `diff`, `explain`, `report`, `show` and `doctor` do."""
