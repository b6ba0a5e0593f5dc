#!/bin/sh
# Turns a root file system, as a tar on stdin, into the sparse ext4 file OUT/disk, and lists its packages in OUT/contents
# and where they came from in OUT/sources.
# Runs under fakeroot, which keeps the owners that an ordinary user could not set.
# Usage: build-root.sh OUT SIZE
set -eu
out=$1
root=$out/unpacked
mkdir "$root"
tar -x -p -C "$root" --numeric-owner --exclude='./dev/*'

dpkg-query --admindir="$root/var/lib/dpkg" --show >"$out/contents"
cp "$root/etc/apt/sources.list" "$out/sources"

# These two were copied from the host.
: >"$root/etc/hostname"
: >"$root/etc/resolv.conf"
mkdir -p "$root/workspace" "$root/.rigyard/rt" "$root/.rigyard/agent" "$root/usr/lib/modules"

echo 'I: writing the disk' >&2
# The journal keeps the disk consistent when a machine is killed. It is small, since a snapshot stores what was written there.
mke2fs -q -t ext4 -J size=32 -E lazy_journal_init=1 -b 4096 -m 0 -d "$root" "$out/disk" "$2"
chmod -R u+rwX "$root"
rm -rf "$root"
