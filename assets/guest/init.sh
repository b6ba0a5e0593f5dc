# Process 1 of a guest, run by busybox. It reaps orphans, starts the agent again if it is killed, and ends the machine when it ends for good.
# An imported disk has its own kernel and process 1, and runs this as a service.
# Usage: init.sh vm|jail|disk
tools=/.rigyard/rt
box=$tools/bin/busybox

if [ "$1" = vm ]; then
  $box mkdir -p /dev/pts /dev/shm /lib/modules
  $box mount -t devpts -o gid=5,mode=620,ptmxmode=666 devpts /dev/pts
  $box mount -t tmpfs -o mode=1777 shm /dev/shm
  $box mount -t cgroup2 cgroup /sys/fs/cgroup
  # A fork bomb gets two processes for each megabyte, and its session no more of the processor than the agent's.
  echo +pids >/sys/fs/cgroup/cgroup.subtree_control
  $box mkdir /sys/fs/cgroup/rig /sys/fs/cgroup/rescue
  read -r _ memory_kb _ </proc/meminfo
  echo $((memory_kb / 512)) >/sys/fs/cgroup/rig/pids.max
  echo 128 >/sys/fs/cgroup/rescue/pids.max
  echo 0 >/sys/fs/cgroup/rig/cgroup.procs
  echo 1 >/proc/sys/kernel/sched_autogroup_enabled
  $box mount -o bind $tools/modules /lib/modules
  echo $tools/bin/modprobe >/proc/sys/kernel/modprobe
  $box ln -s /proc/self/fd /dev/fd
  $box ln -s fd/0 /dev/stdin
  $box ln -s fd/1 /dev/stdout
  $box ln -s fd/2 /dev/stderr
fi
$box ip link set lo up
kind=jail
if [ "$1" != jail ]; then
  kind=vm
  ulimit -n 65536
else
  # Before Linux 5.14, this would count all the processes of the host's user.
  IFS=.- read -r major minor _ </proc/sys/kernel/osrelease
  if [ $((major * 100 + minor)) -ge 514 ]; then ulimit -u 4096 2>/dev/null; fi
fi

# Only Debian's own build of OpenSSL reads this link. An image that chooses its providers or its generator keeps them.
link=/usr/lib/ssl/openssl.cnf
stock=/etc/ssl/openssl.cnf
ours=/.rigyard/agent/openssl.cnf
if [ $kind = vm ] && [ "$($box readlink $link)" = $stock ] &&
  $box grep -qx 'default = default_sect' $stock && ! $box grep -qE '^ *(activate|random|nodejs_conf) *=' $stock &&
  OPENSSL_CONF=$ours /usr/bin/openssl rand 1 >/dev/null; then
  # The diversion keeps an upgrade of the package from putting its own link back.
  PATH=/usr/sbin:/usr/bin:/sbin:/bin dpkg-divert --quiet --local --no-rename $link
  $box ln -sf $ours $link
fi

run="$tools/lib/loader --inhibit-cache --library-path $tools/lib"

# Without the rules there is no route either, so that a connection fails at once.
network=
$box ip address add 198.18.0.1/32 dev lo &&
  $run $tools/bin/nft -f /.rigyard/agent/network.nft &&
  $box ip route add default dev lo src 198.18.0.1 &&
  network=redirects
# A jail cannot run containers.
if [ $kind = vm ] && [ -n "$network" ]; then $run $tools/bin/nft -f /.rigyard/agent/containers.nft; fi
$box rm -f /etc/resolv.conf
echo 'nameserver 198.18.0.1' >/etc/resolv.conf

if [ "$1" = vm ] && [ -e /usr/sbin/invoke-rc.d ]; then
  [ -e /usr/sbin/policy-rc.d ] || $box ln -sf /.rigyard/agent/service-policy.sh /usr/sbin/policy-rc.d
  if [ -x /etc/init.d/docker ]; then
    # The disk may be that of a machine which was lost while Docker ran.
    $box rm -rf /run/docker* /run/containerd
    PATH=/usr/sbin:/usr/bin:/sbin:/bin $box setsid /bin/sh /.rigyard/agent/start-docker.sh 0 </dev/null >/dev/null 2>&1 &
  fi
fi

# A restored guest should find the agent's code compiled, and an idle one should collect no garbage.
tuning='--single-threaded --max-semi-space-size=2 --no-flush-bytecode --no-lazy-feedback-allocation --no-memory-reducer --expose-gc'
again=
short_lives=0
while [ $short_lives -lt 5 ]; do
  IFS=. read -r began _ </proc/uptime
  # The image's OpenSSL settings are not meant for this runtime.
  OPENSSL_CONF=/dev/null $run \
    $tools/bin/runtime $tuning /.rigyard/agent/agent.cjs $kind "$network" $again
  status=$?
  echo "The guest agent ended with status $status."
  # Unless a signal ended it, it meant to end.
  if [ $status -le 128 ]; then break; fi
  IFS=. read -r ended _ </proc/uptime
  short_lives=$((ended - began < 10 ? short_lives + 1 : 0))
  again=again
done
if [ $kind = vm ]; then $box reboot -f; fi
