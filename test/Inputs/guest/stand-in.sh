#!/usr/bin/env bash
# Under each of its links' names, is that tool for the AArch64 guest.
name=${0##*/}
case $name in
gcc | g++ | gcov) exec "aarch64-linux-gnu-$name" "$@" ;;
clang | clang++) exec "$LLVM_BIN/$name" --target=aarch64-linux-gnu "$@" ;;
esac

# A far executor inherits nothing, so it is given what a local one would have had.
options=(--connect="$OUTBOARD_GUEST" --key-file="$OUTBOARD_GUEST_KEY" --chdir="$PWD")
if [[ " $* " != *" --sandbox "* ]]; then
  for variable in $(compgen -e -X PATH); do
    options+=(--env="$variable=${!variable}")
  done
fi
# It is far already.
words=()
for word in "$@"; do
  [ "$word" = --via=env ] || words+=("$word")
done
exec "$HOST_BIN/$name" "${options[@]}" "${words[@]}"
