#!/bin/sh
# `test-python.sh VERSION` runs the unit tests on that Python, which it installs into .venv.
# It then builds the kernel library there, and the usual Python must find that output current.
set -eu
home="$PWD/.venv/python-$1"
.venv/bin/python scripts/install_python.py "$home" "$1"
export PYTHONPATH="$PWD/codegen"
"$home/bin/python" -m pytest -q tests/unit

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$home/bin/python" -m shadergen build -o "$scratch/output" --cache-dir "$scratch/cache"
.venv/bin/python -m shadergen build --check -o "$scratch/output" --cache-dir "$scratch/empty"
