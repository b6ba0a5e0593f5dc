#!/bin/bash
# Runs mmdebstrap, and turns what it makes into a kit or a root disk of that size in OUT.
# It ends, with all that it started, when its stdin closes: a build does not outlive its server.
# FAKEROOT replaces that program, where the build runs as a real root.
# Usage: build.sh kit|root OUT SIZE MMDEBSTRAP_ARGUMENT...
set -euo pipefail
kind=$1
out=$2
size=$3
shift 3
here=$(dirname "$0")

# apt gets the keys that Rigyard ships in place of the host's. It runs as another user, who may not enter this folder.
keys=$(mktemp -d)
chmod 755 "$keys"
install -m 644 "$here/debian-archive-keyring.gpg" "$keys"
trust=(--keyring="$keys" --keyring="$keys/debian-archive-keyring.gpg")

exec 3<&0 </dev/null
# fakeroot ends its daemon on SIGINT, but not on SIGTERM.
{ read -r -u 3 || kill -INT 0; } >/dev/null 2>&1 &
trap 'rm -rf "$keys"; kill $! 2>/dev/null' EXIT

if [ "$kind" = kit ]; then
  mmdebstrap "${trust[@]}" "$@" | sh "$here/build-kit.sh" "$out" "$size"
else
  mmdebstrap "${trust[@]}" "$@" | FAKEROOTDONTTRYCHOWN=1 "${FAKEROOT:-fakeroot}" sh "$here/build-root.sh" "$out" "$size"
fi
