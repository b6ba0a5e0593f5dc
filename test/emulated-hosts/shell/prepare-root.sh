# Runs in a new host's root. It adds the ordinary user, and turns off all that would run by itself.
# Usage: prepare-root.sh debian|no-apt
set -eu
useradd --shell /bin/bash --groups kvm rigyard
ln -s /home/package/dist/cli/main.js /usr/local/bin/rigyard
echo host >/etc/hostname
echo '127.0.0.1 localhost host' >/etc/hosts
: >/etc/resolv.conf
systemctl enable systemd-networkd.service
systemctl mask timers.target getty.target systemd-networkd-wait-online.service e2scrub_reap.service

if [ "$1" = no-apt ]; then
  rm -rf /usr/bin/apt /usr/bin/apt-* /usr/bin/dpkg* /usr/sbin/dpkg* /usr/lib/apt /etc/apt /var/lib/apt /var/lib/dpkg \
    /usr/share/keyrings /etc/debian_version /etc/os-release
  echo 'ID=linux' >/usr/lib/os-release
  ln -s ../usr/lib/os-release /etc/os-release
  : >/etc/subuid
  : >/etc/subgid
fi
