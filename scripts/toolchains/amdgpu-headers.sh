#!/bin/bash
# Usage: amdgpu-headers.sh DIR
# Unpacks the amdgpu register headers (gc, gca, gmc, mmhub) of Debian's linux-source-6.12 into DIR, unless it is there.
set -euo pipefail
dir=$(realpath -m "$1")
[ ! -d "$dir" ] || exit 0
mkdir -p "$(dirname "$dir")"
work=$(mktemp -d "$dir.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
apt-get -qq -o APT::Sandbox::User="$(id -un)" download linux-source-6.12
mkdir headers
registers='*/drivers/gpu/drm/amd/include/asic_reg'
dpkg --fsys-tarfile ./*.deb | tar -xO --wildcards '*/linux-source-6.12.tar.xz' | xz -d -T0 |
  tar -x -C headers --strip-components=7 --wildcards "$registers/g[cm]*" "$registers/mmhub/*"
mv headers "$dir"
