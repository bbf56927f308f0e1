#!/bin/sh
# Puts a slangc into .venv/slangc, as the oracle of the tests. The package slangtorch has the program,
# which makes SPIR-V only with the libraries of slangpy beside it.
set -eu
PACKAGE=slangtorch==1.3.22
folder="$PWD/.venv/slangc"
libraries=$(.venv/bin/python -c 'import importlib.util as u; print(*u.find_spec("slangpy").submodule_search_locations)')
wanted="$PACKAGE $(ls "$libraries"/libslang-compiler.so*)"

[ "$(cat "$folder/.installed" 2>/dev/null)" = "$wanted" ] && exit
echo "installing: $PACKAGE"
rm -rf "$folder"
.venv/bin/pip install -q --no-deps --no-compile --target "$folder/package" $PACKAGE
cd "$folder"
install package/slangtorch/bin/slangc .
ln -s "$libraries"/libslang-compiler.so* "$(basename package/slangtorch/bin/libslang-compiler.so*)"
ln -s "$libraries"/libslang-gl* .
rm -rf package
echo "$wanted" >.installed
