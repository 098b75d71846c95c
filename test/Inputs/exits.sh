#!/bin/sh
# exits.sh STATUS COMMAND...: runs the command, and fails unless it exits so.
wanted=$1
shift
"$@"
got=$?
[ "$got" = "$wanted" ] && exit 0
echo "exit status $got, wanted $wanted: $*" >&2
exit 1
