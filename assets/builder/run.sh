#!/bin/bash
# Process 1 of the builder's virtual machine, once the tools are unpacked. It runs the command that the host gives it,
# with the disk `input` as its stdin if there is one. The command writes to /var/tmp/out, where `disk` is the host's own
# file. The other files that it leaves there go to the host as a tar. The machine ends when this script does.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin HOME=/root LC_ALL=C.UTF-8 TMPDIR=/var/tmp FAKEROOT=env
devices=/dev/builder
out=/var/tmp/out

# The tools were only unpacked. This is as much as the build needs of what their own scripts would have done.
cp /usr/share/base-passwd/passwd.master /etc/passwd
cp /usr/share/base-passwd/group.master /etc/group
ln -s mawk /usr/bin/awk
touch /etc/hostname /etc/resolv.conf /var/lib/dpkg/status
mkdir /dev/pts /dev/shm
ln -s /proc/self/fd /dev/fd
for scheme in http https; do
  rm "/usr/lib/apt/methods/$scheme"
  install /rigyard/builder/apt-method.sh "/usr/lib/apt/methods/$scheme"
done

mke2fs -q -t ext4 -O ^has_journal -E nodiscard -m 0 $devices/scratch
mount -o noatime,noinit_itable,nobarrier $devices/scratch /var/tmp
chmod 1777 /var/tmp
mkdir $out
ln -s $devices/disk $out/disk

command=()
{
  echo command >&3
  while IFS= read -r -u 3 word && [ -n "$word" ]; do command+=("$word"); done
} 3<>$devices/host

# Without an input, stdin is a pipe that never ends. On a terminal, mmdebstrap would draw bars in place of its lines.
input=$devices/input
if [ ! -e $input ]; then input=/run/stdin && mkfifo $input; fi
if "${command[@]}" <>$input 2>&1 | cat; then
  rm $out/disk
  tar -c -f $devices/results -C $out .
  sync $devices/disk $devices/results
  echo done >$devices/host
else
  echo failed >$devices/host
fi
# The host ends the machine. A kernel that lost its first process would bury the last lines under its own.
exec sleep infinity
