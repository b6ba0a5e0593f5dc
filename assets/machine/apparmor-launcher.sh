#!/bin/sh
# Runs a command under the AppArmor profile rigyard-jailer, which attaches to this file's installed path.
exec "$@"
