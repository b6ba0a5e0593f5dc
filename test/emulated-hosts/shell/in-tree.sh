#!/bin/bash
# Runs a command in a host's files, with this machine's network, the package at /home/package and a cache at /home/cache.
# It needs a mount namespace of its own.
# Usage: in-tree.sh TREE PACKAGE CACHE COMMAND...
set -euo pipefail
tree=$1 package=$2 cache=$3
shift 3
mkdir -p "$tree/home/package" "$tree/home/cache"
mount --bind "$tree" "$tree"
mount --bind "$package" "$tree/home/package"
mount --bind "$cache" "$tree/home/cache"
for path in /dev /proc /sys /etc/hosts /etc/resolv.conf /etc/ssl/certs; do mount --rbind $path "$tree$path"; done
RIGYARD_CACHE=/home/cache exec chroot "$tree" "$@"
