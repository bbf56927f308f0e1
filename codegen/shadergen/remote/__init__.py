"""The remote cache: its files, the build's side of it, and the sidecar that moves the bytes."""
