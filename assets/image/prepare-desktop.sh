#!/bin/sh
# Readies this machine's disk for `rigyard image import`. Run it as root, in a copy of the machine: afterwards the
# machine boots to no login screen. Then shut it down.
set -eu
if [ "$(id -u)" != 0 ]; then echo 'Run this as root.' >&2; exit 1; fi
if ! command -v systemctl >/dev/null; then echo 'This machine has no systemd.' >&2; exit 1; fi

packages='@PACKAGES@'
if command -v apt-get >/dev/null; then
  export DEBIAN_FRONTEND=noninteractive
  apt-get -q update </dev/null
  apt-get -q -y --no-install-recommends install $packages </dev/null
else
  echo "Install this system's equivalents of these Debian packages yourself: $packages" >&2
fi

# The agent is not copied here. Each boot brings it on two disks, so this image serves later versions of Rigyard too.
mkdir -p /.rigyard/rt /.rigyard/agent /workspace /usr/local/sbin /etc/systemd/system
cat >/usr/local/sbin/rigyard-boot <<'END'
#!/bin/sh
set -eu
disk() {
  for device in /sys/block/vd*; do
    if [ "$(cat "$device/serial" 2>/dev/null)" = "$1" ]; then echo "/dev/${device##*/}"; fi
  done
}
# This is not a rig.
if [ -z "$(disk agent)" ]; then exit 0; fi
modprobe virtio_console || true
mount -t ext4 -o ro "$(disk tools)" /.rigyard/rt
mount -t tmpfs -o mode=755 agent /.rigyard/agent
/.rigyard/rt/bin/busybox tar -x -f "$(disk agent)" -C /.rigyard/agent
exec /.rigyard/rt/bin/busybox sh /.rigyard/agent/init.sh disk
END
chmod 755 /usr/local/sbin/rigyard-boot

cat >/etc/systemd/system/rigyard.service <<'END'
[Unit]
Description=Rigyard's agent

[Service]
Type=idle
ExecStart=/usr/local/sbin/rigyard-boot
StandardOutput=append:/dev/ttyS0
StandardError=inherit
TasksMax=infinity
OOMPolicy=continue

[Install]
WantedBy=multi-user.target
END
systemctl enable rigyard.service

# The agent starts the screen, and answers for names. A rig has no network card, and no cloud to wait for.
# A login prompt would take the serial console from the agent.
systemctl set-default multi-user.target
for unit in systemd-resolved systemd-networkd-wait-online NetworkManager-wait-online nftables firewalld ufw \
  serial-getty@ttyS0; do
  ln -sf /dev/null "/etc/systemd/system/$unit.service"
done
if [ -d /etc/cloud ]; then touch /etc/cloud/cloud-init.disabled; fi
echo 'Ready. Shut this machine down, and import its disk.'
