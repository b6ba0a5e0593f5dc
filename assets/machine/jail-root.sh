# Mounts a jail's throwaway root on /mnt, and runs the jailer. It runs in the machine's folder, in a mount namespace of its own.
# The folder holds three links: "lower" to the image's files, "tools" to the kit's, and "agent".
# Usage: jail-root.sh OWNER COMMAND...
set -eu
owner=$1
shift

mount_root() {
  mkdir -p scratch/upper scratch/work root
  chown "$owner:$owner" scratch/upper
  chmod 755 scratch/upper
  # Without `volatile`, the unmount would flush the host's whole file system, and stall everyone who writes to it.
  mount -t overlay -o nodev,userxattr,volatile,lowerdir=lower,upperdir=scratch/upper,workdir=scratch/work overlay root
}
# Some file systems, a container's among them, cannot take an overlay's writes. Memory can.
mount_root 2>/dev/null || { mount -t tmpfs scratch scratch && mount_root; }
mount --bind -o ro tools root/.rigyard/rt
mount --bind -o ro agent root/.rigyard/agent
mount --rbind root /mnt
cd /
exec "$@"
