#!/bin/bash
# Copies a Debian host's files, without all that would let it build an image by itself or become root.
# The copy is made of hard links, so a file in it may be removed or replaced, but never written to.
# Usage: without-apt.sh TREE COPY
set -euo pipefail
cp -a --link "$1" "$2" 2>/dev/null || { rm -rf "$2" && cp -a "$1" "$2"; }
cd "$2"
rm -rf usr/bin/{apt,apt-*,dpkg*,mmdebstrap,fakeroot*,faked*,sudo*,su,newuidmap,newgidmap} usr/sbin/{dpkg*,mke2fs,mkfs.*} \
  usr/lib/apt usr/share/keyrings var/lib/{apt,dpkg} etc/{apt,debian_version,subuid,subgid} usr/lib/os-release
echo ID=linux >usr/lib/os-release
touch etc/subuid etc/subgid
