# Prints a line for each QEMU on a host: its id, its owner, its AppArmor label, how many KVM processors it has open,
# and its command line.
for process in $(grep -l '^qemu-system' /proc/[0-9]*/comm 2>/dev/null); do
  cd "${process%/comm}" || continue
  printf '%s\t%s\t%s\t%s\t%s\n' "${PWD#/proc/}" "$(stat -c %U .)" "$(cat attr/apparmor/current)" \
    "$(ls -l fd | grep -c kvm-vcpu:)" "$(tr '\0' ' ' <cmdline)"
done
