#!/bin/sh
# Puts Dawn, the npm package `webgpu`, into .venv/dawn, with a link to the Node that runs it: the
# machine's, or else conda-forge's. Only the tests that ask for the fixture `dawn` see it.
set -eu
PACKAGE=webgpu@0.6.2
dawn="$PWD/.venv/dawn"

[ "$(cat "$dawn/.installed" 2>/dev/null)" = $PACKAGE ] && [ -x "$dawn/bin/node" ] && exit
rm -rf "$dawn"
if command -v npm >/dev/null && node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
  mkdir -p "$dawn/bin"
  ln -s "$(command -v node)" "$dawn/bin/node"
else
  echo "installing from conda-forge: nodejs"
  .venv/bin/python codegen/shadergen/toolchain/conda_install.py "$dawn" nodejs=22
fi
echo "installing from npm: $PACKAGE"
PATH="$dawn/bin:$PATH" npm install --prefix "$dawn" --no-save --no-package-lock --ignore-scripts \
  --no-audit --no-fund --loglevel=error $PACKAGE
echo $PACKAGE >"$dawn/.installed"
