#!/bin/bash
# Runs mmdebstrap, and turns what it makes into a kit or a root disk in OUT.
# It ends, with all that it started, when its stdin closes: a build does not outlive its server.
# Usage: build.sh kit|root OUT MMDEBSTRAP_ARGUMENT...
set -euo pipefail
kind=$1
out=$2
shift 2
here=$(dirname "$0")

exec 3<&0 </dev/null
# fakeroot ends its daemon on SIGINT, but not on SIGTERM.
{ read -r -u 3 || kill -INT 0; } >/dev/null 2>&1 &
trap 'kill $! 2>/dev/null' EXIT

if [ "$kind" = kit ]; then
  mmdebstrap "$@" | sh "$here/build-kit.sh" "$out" 512M
else
  mmdebstrap "$@" | FAKEROOTDONTTRYCHOWN=1 fakeroot sh "$here/build-root.sh" "$out" 32G
fi
