#!/bin/sh
# Debian's packages ask this whether to start their service. Only Docker's starts, since its commands are useless without it.
# Usage: policy-rc.d [OPTIONS] SERVICE ACTIONS [RUNLEVEL]
case " $* " in
*" docker start "*)
  setsid sh /.rigyard/agent/start-docker.sh 10 </dev/null >/dev/null 2>&1 &
  exit 0
  ;;
*" docker "*) exit 0 ;;
esac
exit 101
