# Runs in a new host's root. It adds the ordinary user, and turns off all that would run by itself.
set -eu
useradd --uid 1000 --shell /bin/bash --groups kvm rigyard
ln -s /home/package/dist/cli/main.js /usr/local/bin/rigyard
echo host >/etc/hostname
echo '127.0.0.1 localhost host' >/etc/hosts
: >/etc/resolv.conf
systemctl enable systemd-networkd.service
systemctl mask timers.target getty.target systemd-networkd-wait-online.service e2scrub_reap.service
