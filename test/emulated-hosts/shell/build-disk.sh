#!/bin/bash
# Builds a Debian host's files in OUT/tree. A PC is booted, so it also gets OUT/disk, OUT/kernel, and OUT/key, with which
# root and the user "rigyard" log in.
# Usage: build-disk.sh OUT ARCHITECTURE PACKAGES SUITE SOURCE...
set -euo pipefail
out=$1 architecture=$2 packages=$3 suite=$4
shift 4
here=$(dirname "$(readlink -f "$0")")
tree=$out/tree
chmod 755 "$out"

# The kernel has the drivers for its disk built in, so it needs no initramfs.
INITRD=No mmdebstrap --mode=unshare --variant=apt --skip=check/qemu --architectures="$architecture" --include="$packages" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*/*' "$suite" "$tree" "$@"
if [ "$architecture" != amd64 ]; then exit 0; fi

cp -r "$here/../root/." "$tree"
ssh-keygen -q -t ed25519 -N '' -C '' -f "$out/key"
cp "$out/key.pub" "$tree/etc/ssh/authorized_keys"
chroot "$tree" sh <"$here/prepare-root.sh"

cp "$tree"/boot/vmlinuz-* "$out/kernel"
mke2fs -q -t ext4 -O ^has_journal -d "$tree" "$out/disk" 16G
