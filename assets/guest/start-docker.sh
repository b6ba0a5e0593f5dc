# Starts Docker's daemon, and again if it ends before it answers. It gives up on a containerd that takes 15 s to start, as
# one can under emulation.
# Usage: start-docker.sh SECONDS_TO_WAIT_FIRST
sleep "$1"
for _ in 1 2 3 4 5; do
  /etc/init.d/docker start
  for _ in $(seq 100); do
    sleep 3
    if docker info; then exit 0; fi
    /etc/init.d/docker status || break
  done
done
