# Has an interactive bash take on the variables that change while it is open, such as a new secret's.
# The agent sends the signal, and bash runs the trap before its next command.
case "$-:${BASH_VERSION-}" in *i*:?*)
  trap '[ ! -r /var/lib/rigyard/changed-env.sh ] || . /var/lib/rigyard/changed-env.sh' URG
  ;;
esac
