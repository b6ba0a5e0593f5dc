#!/bin/sh
# Runs a command that leads its own process group, and kills the group when descriptor 3 ends. Whoever holds the other
# end of that pipe can then die in any way, and leave nothing behind.
# Usage: leash.sh COMMAND...
(
  exec >/dev/null 2>&1 </dev/null 4>&-
  trap '' TERM INT HUP
  read -r _ <&3
  kill -KILL 0
) &
exec "$@" 3<&-
