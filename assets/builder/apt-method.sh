#!/bin/bash
# apt's method for HTTP and HTTPS in the builder's virtual machine, which has no network card. It asks the host for each
# file. The host answers "ok SIZE" and that many bytes, or "error" and the reason. apt verifies what it gets, as ever.
set -eu

acquire() {
  local status detail
  # Only one process can have the port open, and each scheme has a process of its own.
  {
    flock 4
    {
      echo "get $1" >&3
      read -r -u 3 status detail
      if [ "$status" = ok ]; then dd bs=1M iflag=count_bytes,fullblock count="$detail" of="$2" status=none <&3; fi
    } 3<>/dev/builder/host
  } 4</dev/builder
  if [ "$status" = ok ]; then
    printf '201 URI Done\nURI: %s\nFilename: %s\nSize: %s\n\n' "$1" "$2" "$detail"
  else
    printf '400 URI Failure\nURI: %s\nMessage: %s\n\n' "$1" "$detail"
  fi
}

printf '100 Capabilities\nVersion: 1.0\nSingle-Instance: true\nSend-URI-Encoded: true\n\n'
uri=
while IFS= read -r line; do
  case $line in
    'URI: '*) uri=${line#*: } ;;
    'Filename: '*) file=${line#*: } ;;
    '') if [ -n "$uri" ]; then acquire "$uri" "$file"; fi; uri= ;;
  esac
done
