#!/bin/bash
# Writes a well-formed packet of each kind that has a structure, for fuzz-relay.
# The last bytes of an input choose the side, the way in and the step.
set -euo pipefail
cd "$1"

zeros() { head -c "$1" /dev/zero; }
to_controller() { cat && printf '\1\0\7'; }
to_relay() { cat && printf '\1\1\1\7'; }
to_unstarted_relay() { cat && printf '\0\1\1\7'; }

{ printf '\0\0\116\0\0\0' && printf '\0\0\0\0\1\0\0\0\1' && zeros 69; } | to_unstarted_relay >start
{ printf '\1\0\21\0\0\0\1' && zeros 16; } | to_controller >welcome
{ printf '\2\0\11\0\0\0\2' && zeros 8; } | to_relay >terminate
{ printf '\3\0\102\0\0\0\6\13' && zeros 15 && printf '\1' && zeros 48; } | to_controller >crash
printf '\6\3\2\0\0\0hi\10\3\0\0\0\0\11\0\4\0\0\0\5\0\0\0' | to_controller >stream
# A zstd frame of one run-length block: 128 KiB of 'x'.
printf '\7\3\15\0\0\0\50\265\57\375\240\0\0\2\0\3\0\20x' | to_controller >compressed
printf 'outboard-relay 1-2\n\0\0\7' >greeting
