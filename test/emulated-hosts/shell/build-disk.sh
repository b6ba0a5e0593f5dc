#!/bin/bash
# Builds a Debian host: OUT/disk, OUT/kernel, and OUT/key, with which root and the user "rigyard" log in.
# An Arm host also keeps its files in OUT/tree, where its images are built.
# Usage: build-disk.sh OUT debian|no-apt ARCHITECTURE PACKAGES SUITE SOURCE...
set -euo pipefail
out=$1 flavour=$2 architecture=$3 packages=$4 suite=$5
shift 5
here=$(dirname "$(readlink -f "$0")")
tree=$out/tree
chmod 755 "$out"

# The kernel has the drivers for its disk built in, so it needs no initramfs.
INITRD=No mmdebstrap --mode=unshare --variant=apt --skip=check/qemu --architectures="$architecture" --include="$packages" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*/*' "$suite" "$tree" "$@"

cp -r "$here/../root/." "$tree"
ssh-keygen -q -t ed25519 -N '' -C '' -f "$out/key"
cp "$out/key.pub" "$tree/etc/ssh/authorized_keys"
chroot "$tree" sh -s "$flavour" <"$here/prepare-root.sh"

cp "$tree"/boot/vmlinuz-* "$out/kernel"
mke2fs -q -t ext4 -O ^has_journal -d "$tree" "$out/disk" 16G
if [ "$architecture" != arm64 ]; then rm -rf "$tree"; fi
