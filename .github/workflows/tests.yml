name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm  # Mesa's shims and SwiftShader come from Debian
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: make check test test-swiftshader test-pythons test-windows

  # Tests with the marker `linux` are skipped here, and on Windows those with `posix` too.
  others:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      # Snapshots and stored outputs are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install -e ".[dev]"
      - run: python -m pytest -n auto
