# Prints a line for each QEMU of a user: its id, its AppArmor label, and how many KVM processors it has open.
# Usage: list-machines.sh USER
for name in $(grep -l '^qemu-system' /proc/[0-9]*/comm 2>/dev/null); do
  if cd "${name%/comm}" && [ "$(stat -c %u .)" = "$(id -u "$1")" ]; then
    printf '%s\t%s\t%s\n' "${PWD#/proc/}" "$(cat attr/apparmor/current 2>/dev/null)" "$(ls -l fd | grep -c kvm-vcpu:)"
  fi
done
