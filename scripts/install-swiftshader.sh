#!/bin/sh
# Unpacks SwiftShader, a second Vulkan driver, and a validation layer that sees races in shared
# memory, into .venv/swiftshader. Both come from Debian's package of Chromium's shared files.
set -eu
prefix="$PWD/.venv/swiftshader"
[ -e "$prefix/.installed" ] && exit 0
rm -rf "$prefix"
mkdir -p "$prefix"
cd "$prefix"
apt-get download -qq chromium-common || {
  sh "$OLDPWD/scripts/apt-install.sh" dpkg && apt-get download -qq chromium-common  # with new lists
}
dpkg-deb --fsys-tarfile chromium-common_*.deb |
  tar -x --strip-components=4 --wildcards '*/libvulkan.so.1' '*/*swiftshader*' '*/*_validation.so'
rm chromium-common_*.deb
cat >layer.json <<JSON
{"file_format_version": "1.2.0", "layer": {
  "name": "VK_LAYER_KHRONOS_validation", "type": "GLOBAL", "description": "Khronos's validation layer",
  "library_path": "./libVkLayer_khronos_validation.so",
  "api_version": "1.4.0", "implementation_version": "1",
  "instance_extensions": [{"name": "VK_EXT_debug_utils", "spec_version": "2"},
                          {"name": "VK_EXT_validation_features", "spec_version": "6"}]}}
JSON
touch .installed
