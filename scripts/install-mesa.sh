#!/bin/sh
# Unpacks Mesa's Vulkan drivers and the shims that imitate chips into a folder, for SHADERGEN_MESA.
# It takes them from a suite of this machine's Debian mirror, with all that they need, and installs
# nothing.   usage: install-mesa.sh FOLDER [SUITE]
set -eu
suite=${2:-bookworm-backports}
[ "$(cat "$1/.installed" 2>/dev/null)" = "$suite" ] && exit 0
if [ -n "$(ls -A "$1" 2>/dev/null)" ] && [ ! -e "$1/.installed" ]; then
  echo "$1 is not empty" >&2
  exit 1
fi
rm -rf "$1"
mkdir -p "$1/.apt/lists/partial" "$1/.apt/archives/partial" "$1/.apt/parts"
cd "$1"
touch .installed .apt/status
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') || {
  echo "this needs Debian's apt" >&2
  exit 1
}
for each in $(printf '%s\n' "${suite%-backports}" "$suite" | uniq); do
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $each main"
done >.apt/sources.list
apt() {
  apt-get -qq -o Dir::State="$PWD/.apt" -o Dir::State::status="$PWD/.apt/status" \
    -o Dir::Cache="$PWD/.apt" -o Dir::Cache::archives=archives -o Debug::NoLocking=1 \
    -o Dir::Etc::sourcelist="$PWD/.apt/sources.list" -o Dir::Etc::sourceparts="$PWD/.apt/parts" \
    -o APT::Sandbox::User="$(id -un)" "$@"
}
apt update
apt install -y --download-only --no-install-recommends -t "$suite" \
  mesa-vulkan-drivers mesa-drm-shim libvulkan1
for package in .apt/archives/*.deb; do dpkg-deb -x "$package" .; done
rm -rf .apt
echo "$suite" >.installed
