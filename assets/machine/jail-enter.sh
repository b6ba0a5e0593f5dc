# Builds a jail on the root that is mounted on /mnt, and becomes its first process. It runs as root of the jail's own
# namespaces. Bubblewrap and nsjail cannot do this for a jail with several users: under them, sudo could not become root.
# BOX is the kit's busybox. The trial has no kit, and gets the host's programs in HOST_FOLDERS, which are apart by spaces.
# Usage: jail-enter.sh HOSTNAME CAPABILITIES BOX HOST_FOLDERS COMMAND...
set -eu
hostname=$1
capabilities=$2
box=$3
host_folders=$4
shift 4

# A mount that came from the host's namespace is locked, and cannot become the root.
mount -n --rbind /mnt /mnt
cd /mnt
mount -n -t proc -o nosuid,nodev,noexec proc proc
mount -n -t tmpfs -o nosuid,nodev,mode=755 dev dev
mkdir -m 1777 dev/pts dev/shm
mount -n -t devpts -o nosuid,noexec,newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
for device in null zero full random urandom tty; do
  : >dev/$device
  mount -n --bind /dev/$device dev/$device
done
ln -s pts/ptmx /proc/self/fd dev
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
for folder in $host_folders; do
  mkdir -p ".$folder"
  mount -n --rbind "$folder" ".$folder"
done
if [ -n "$box" ]; then ".$box" hostname "$hostname"; fi

# The host's setpriv is out of reach once the root has changed. So the right to change it is lent past that program as an
# inheritable capability, and is given up before any program of the image runs.
exec setpriv --inh-caps -all,+sys_admin setpriv --bounding-set "-all,$capabilities" ${box:+.$box} sh -ec '
  ${0:+.$0} pivot_root . .
  $0 umount -l .
  cd /
  exec $0 setpriv --inh-caps -sys_admin "$@"' "$box" "$@"
