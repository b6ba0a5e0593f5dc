#!/bin/busybox sh
# The first process of a virtual machine. It mounts the disks and starts the agent.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys /root
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
for module in /modules/*.ko; do insmod "$module"; done

# Disks are found by serial number: boards differ in the order that they list them.
disk() {
  for device in /sys/block/vd*; do
    if [ "$(cat "$device/serial")" = "$1" ]; then echo "/dev/${device##*/}"; fi
  done
}
mount -t ext4 -o noatime,noinit_itable,noauto_da_alloc "$(disk root)" /root
mkdir -p /root/.rigyard/rt /root/.rigyard/agent /root/dev /root/proc /root/sys
mount -t ext4 -o ro "$(disk tools)" /root/.rigyard/rt
mount -t tmpfs -o mode=755 agent /root/.rigyard/agent
tar -x -f "$(disk agent)" -C /root/.rigyard/agent
mount -o remount,ro /root/.rigyard/agent
for point in dev proc sys; do mount -o move "/$point" "/root/$point"; done
exec switch_root /root /.rigyard/rt/bin/busybox sh /.rigyard/agent/init.sh vm
