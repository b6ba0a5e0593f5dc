#!/bin/sh
# Turns a tar on stdin into the sparse ext4 file OUT/disk. The tar is Rigyard's own: no path in it leads through a link.
# Runs as root, or under fakeroot. OUT is closed to other users, since some of the files are set-uid.
# Usage: write-disk.sh OUT SIZE
set -eu
root=$1/unpacked
mkdir -m 755 "$root"
tar -x -p -C "$root" --numeric-owner
mke2fs -q -t ext4 -J size=32 -E lazy_journal_init=1 -b 4096 -m 0 -d "$root" "$1/disk" "$2"
rm -rf "$root"
