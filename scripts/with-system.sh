#!/bin/sh
# Runs a command once the system programs of the tests are there: from apt, or else from
# conda-forge, inside the virtual environment.
set -u
APT="g++ git openssl cmake meson pkgconf ninja-build zlib1g-dev spirv-cross libvulkan-dev vulkan-tools"
APT="$APT mesa-vulkan-drivers vulkan-validationlayers"
APT="$APT clang g++-mingw-w64-x86-64-posix libz-mingw-w64-dev libx11-dev g++-aarch64-linux-gnu"
CONDA="openssl cmake meson pkgconf ninja zlib libvulkan-headers libvulkan-loader vulkan-tools"
CONDA="$CONDA mesa-lavapipe vulkan-validation-layers"
prefix="$PWD/.venv/system"
# A second Vulkan, with mesh shaders, ray queries and float atomics. Only the tests that ask for
# the fixture `current_vulkan` see it. They hold the layer to exact verdicts, hence the bounds.
CURRENT="mesa-lavapipe=26.2 vulkan-validation-layers=1.4.341"
CURRENT="$CURRENT libvulkan-loader=1.4.341 libvulkan-headers=1.4.341 spirv-tools=2026.2"

use_prefix() {
  export PATH="$prefix/bin:$PATH" CMAKE_PREFIX_PATH="$prefix"
  export PKG_CONFIG_PATH="$prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
  export CPATH="$prefix/include${CPATH:+:$CPATH}"
  export LIBRARY_PATH="$prefix/lib${LIBRARY_PATH:+:$LIBRARY_PATH}"
  export LD_LIBRARY_PATH="$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  export XDG_DATA_DIRS="$prefix/share:${XDG_DATA_DIRS:-/usr/local/share:/usr/share}"
}

preprocesses() {
  printf '#include <%s>\n' "$2" | "$1" -E -x c++ - >/dev/null 2>&1
}

# These come only from apt. Without one, its tests are skipped, except in CI, where they fail.
has_extras() {
  command -v spirv-cross >/dev/null &&
    preprocesses clang++ X11/Xlib.h &&
    preprocesses aarch64-linux-gnu-g++ vector &&
    preprocesses x86_64-w64-mingw32-g++ zlib.h
}

complete() {
  [ -d "$prefix" ] || has_extras || return 1
  for program in g++ git openssl cmake meson ninja vulkaninfo; do
    command -v $program >/dev/null || return 1
  done
  preprocesses g++ vulkan/vulkan.h && preprocesses g++ zlib.h &&
    summary=$(vulkaninfo --summary 2>/dev/null) &&
    echo "$summary" | grep -q llvmpipe &&
    echo "$summary" | grep -q VK_LAYER_KHRONOS_validation
}

# Packages in a folder of their own, for the tests that ask for them. The list is written last, so
# an install that broke off is made again. Without it, those tests fail or, outside CI, are skipped.
install_apart() {
  [ "$(cat "$1/.installed" 2>/dev/null)" = "$2" ] && return
  echo "installing from conda-forge: $2"
  rm -rf "$1"
  .venv/bin/python codegen/shadergen/toolchain/conda_install.py "$1" $2 && echo "$2" >"$1/.installed"
}

install_apart "$PWD/.venv/current-vulkan" "$CURRENT"
install_apart "$PWD/.venv/s3" "rclone>=1.70"
install_apart "$PWD/.venv/neovim" "nvim>=0.11"

[ -d "$prefix" ] && use_prefix
if ! complete; then
  advice=$(sh scripts/apt-install.sh $APT 2>&1) || {
    echo "installing from conda-forge: $CONDA"
    command -v g++ >/dev/null || CONDA="$CONDA gxx"
    command -v git >/dev/null || CONDA="$CONDA git"
    .venv/bin/python codegen/shadergen/toolchain/conda_install.py "$prefix" $CONDA && use_prefix
  }
  complete || {
    echo "$advice" >&2
    echo "the tests need a C++ compiler, lavapipe and the Vulkan validation layer" >&2
    exit 1
  }
fi
sh scripts/install-dawn.sh || exit 1
sh scripts/install-slangc.sh || exit 1
# Only Debian has these. Without them the tests of `stats` fail or, outside CI, are skipped.
sh scripts/install-mesa.sh .venv/mesa
exec "$@"
