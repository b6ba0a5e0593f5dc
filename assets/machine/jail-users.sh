# Runs a command as root of a new user namespace that has many users. Only the host's root can run this.
# Any other user has `unshare --map-auto`, which refuses a root that /etc/subuid does not name.
# Usage: jail-users.sh ID_OF_ROOT FIRST_OTHER_ID COUNT COMMAND...
set -eu
coproc holder { exec unshare --user sh -c 'echo && read -r _'; }
pid=$holder_PID
read -r _ <&"${holder[0]}"
# The kernel takes a map in one write only.
for map in uid_map gid_map; do printf '0 %s 1\n1 %s %s\n' "$1" "$2" "$3" | dd of="/proc/$pid/$map" iflag=fullblock status=none; done
shift 3
exec 9<"/proc/$pid/ns/user"
echo >&"${holder[1]}"
wait "$pid" || true
exec nsenter --user=/proc/self/fd/9 --setuid 0 --setgid 0 sh -c 'exec "$@" 9<&-' sh "$@"
