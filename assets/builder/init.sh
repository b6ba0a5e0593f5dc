#!/bin/busybox sh
# The first process of the builder's virtual machine. It unpacks the build tools and Rigyard's scripts into memory.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys /root
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
unxz /modules/*.xz
for module in /modules/*.ko; do insmod "$module"; done

# Boards differ in the order that they list disks, so each gets a name from its serial number.
mkdir /dev/builder
for device in /sys/block/vd*; do ln -s "../${device##*/}" "/dev/builder/$(cat "$device/serial")"; done
until [ -e /dev/vport*p1 ]; do sleep 0.1; done
ln -s /dev/vport*p1 /dev/builder/host
echo booted >/dev/builder/host

mount -t tmpfs -o mode=755 tools /root
tar -x -f /dev/builder/tools -C /root
mkdir /root/rigyard
tar -x -f /dev/builder/scripts -C /root/rigyard
for point in dev proc sys; do mount -o move "/$point" "/root/$point"; done
exec switch_root /root /usr/bin/bash /rigyard/builder/run.sh
