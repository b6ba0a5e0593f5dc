#!/bin/bash
# Runs a command for which Arm programs start under QEMU. The handler belongs to a user namespace of the command's own,
# so the rest of the machine does not get it. Linux allows that since 6.7, and refuses the mount before.
# Usage: with-arm-programs.sh QEMU_USER_TREE COMMAND...
set -euo pipefail
if [ "$1" = --inside ]; then
  tree=$2
  shift 2
  until grep -q . /proc/self/uid_map; do sleep 0.1; done
  # Capabilities come with the next exec, now that this process is root here.
  exec bash "$0" --as-root "$tree" "$@"
fi
if [ "$1" = --as-root ]; then
  tree=$2
  shift 2
  mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
  IFS=: read -r _ name type offset magic mask _ flags <"$tree/usr/share/qemu/binfmt.d/qemu-aarch64.conf"
  printf %s ":$name:$type:$offset:$magic:$mask:$tree/usr/bin/qemu-aarch64:$flags" >/proc/sys/fs/binfmt_misc/register
  # QEMU's default processor signs pointers, which is slow to emulate.
  QEMU_CPU=cortex-a72 exec "$@"
fi

unshare --user --mount bash "$0" --inside "$@" <&0 &
child=$!
while [ "$(readlink /proc/$child/ns/user)" = "$(readlink /proc/$$/ns/user)" ]; do sleep 0.1; done
echo '0 0 65536' >/proc/$child/gid_map
echo '0 0 65536' >/proc/$child/uid_map
wait $child
