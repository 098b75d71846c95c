# shellcheck shell=bash
# A sample of the C++ library's names, less the _Z that the target puts back.
nm -D --defined-only --without-symbol-versions "$(g++ -print-file-name=libstdc++.so)" |
  sed -n '0~20s/.* _Z//p' | while read -r name; do
  printf %s "$name" >"$1/${name:0:100}"
done
