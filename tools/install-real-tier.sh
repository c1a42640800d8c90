#!/usr/bin/env bash
# Install the Debian packages that the second test tier needs, if any are missing.
set -euo pipefail

packages=(
  binutils curl g++ git libcurl4 lld rpm unzip util-linux
  g++-aarch64-linux-gnu gcc-aarch64-linux-gnu libc6-dev-arm64-cross musl-tools qemu-user
  chromium chromium-driver
  libpython3-dev python3-minimal skopeo umoci
  munge openssh-client openssh-server slurm-client slurmctld slurmd
)
# Node.js from elsewhere brings its own npm, which Debian's would conflict with.
command -v npm >/dev/null || packages+=(npm)

if ! command -v micromamba >/dev/null; then
  echo "The second tier takes old glibc builds from conda-forge: install micromamba first." >&2
  exit 1
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done

# The package lists also tell the tests which Debian mirror to use.
if ((${#missing[@]})) || [[ -z $(apt-get indextargets 'Label: Debian') ]]; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
fi
