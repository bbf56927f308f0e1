#!/bin/sh
# Installs Debian packages if that needs no password. Otherwise prints the command and fails.
if [ "$(id -u)" = 0 ]; then as_root=env; else as_root="sudo -n env"; fi
if command -v apt-get >/dev/null && $as_root true 2>/dev/null; then
  echo "installing with apt: $*"
  $as_root apt-get update -qq
  $as_root DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" \
    >/dev/null && exit 0
fi
echo "some system programs are missing; on Debian or Ubuntu run: sudo apt-get install $*" >&2
exit 1
