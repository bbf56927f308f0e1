"""Compiling on Dask workers: the build's side, the sidecar with the client, the workers' side."""
