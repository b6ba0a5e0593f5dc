#!/bin/bash
# Installs the product's dependencies for a host's kind of processor into OUT/node_modules.
# Usage: build-modules.sh OUT CHECKOUT x64|arm64
set -euo pipefail
cd "$1"
cp "$2/package.json" "$2/package-lock.json" .
npm ci --omit=dev --ignore-scripts --cpu="$3" --no-audit --no-fund --loglevel=error

prefix=$(node -p 'path.resolve(process.execPath, "../..")')
if [ -e "$prefix/include/node/node.h" ]; then export npm_config_nodedir=${npm_config_nodedir:-$prefix}; fi
if [ "$3" = arm64 ]; then export CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++; fi
CFLAGS=-O0 CXXFLAGS=-O0 npm_config_arch=$3 npm --prefix node_modules/better-sqlite3 run build-release
