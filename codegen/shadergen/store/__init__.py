"""The cache: its keys, its folder on this machine, and the remote cache behind that."""
