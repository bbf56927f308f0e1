#!/usr/bin/env bash
# Runs Python for Windows under Wine with these arguments, after installing what that takes into
# .venv/windows. Its glslc, SPIRV-Tools and g++ are relays to Linux programs.
set -euo pipefail
home="$PWD/.venv/windows"
MINGW=x86_64-w64-mingw32-g++-posix

for program in wine xvfb-run xauth $MINGW; do
  command -v $program >/dev/null ||
    sh scripts/apt-install.sh wine wine64 xvfb xauth g++-mingw-w64-x86-64-posix \
      libvulkan1 mesa-vulkan-drivers
done
.venv/bin/python scripts/install_python.py "$home/python" 3.11 win-64

compiler=$(.venv/bin/python -c 'import sys; sys.path[:0] = ["tests"]
from support import pinned_folder; print(pinned_folder())' | tail -n 1)
mkdir -p "$home/linux" "$home/relays"
ln -sf "$compiler"/glslc "$compiler"/glslangValidator "$compiler"/spirv-* "$home/linux"
printf '#!/bin/sh\nexec %s -static "$@"\n' $MINGW >"$home/linux/g++"
chmod +x "$home/linux/g++"
if ! [ "$home/relay.exe" -nt tests/windows/relay.cpp ]; then
  $MINGW -std=c++17 -Wall -Werror -municode -static -s "-DLINUX_PROGRAMS=\"$home/linux\"" \
    tests/windows/relay.cpp -o "$home/relay.exe"
fi
for program in "$home"/linux/*; do
  ln -f "$home/relay.exe" "$home/relays/${program##*/}.exe"
done

# Wine takes file names to be in the locale's encoding. With this one, the code page is 1252.
export LC_ALL=C.UTF-8 WINEPREFIX="$home/prefix" WINEDEBUG=-all
# No offer to download .NET or a browser, no entries in the user's menus, no dialog after a crash.
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d"
export WINEPATH="Z:$home/relays;Z:$home/python/Library/bin" PYTHONPATH="Z:$PWD/codegen"
# As on a plain Windows: a code page, and a temporary folder on C:, where the repository is not.
unset PYTHONUTF8 PYTHONIOENCODING PYTHONDONTWRITEBYTECODE TMPDIR
# Vulkan needs a screen. Python does not start under Wine if a standard stream is a file.
xvfb-run --auto-servernum wine "$home/python/python.exe" "$@" </dev/null 2>&1 | cat
