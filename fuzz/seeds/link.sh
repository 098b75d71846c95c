#!/bin/bash
# Builds a small input of each kind, for fuzz-link.
set -euo pipefail
cd "$1"

source='
extern "C" int puts(const char *);
thread_local int shared = 1; static thread_local int own;
inline int count() { static int n; return ++n; }
extern "C" { static void *pick() { return (void *)count; } }
int chosen() __attribute__((ifunc("pick")));
__attribute__((constructor(101))) static void first() { puts("first"); }
__attribute__((section("table"), used)) static int entry = 1;
extern int __start_table[];
asm(".comm tentative,8,8");
int main() { try { throw shared + own++; } catch (int) {} return chosen() + *__start_table; }'

compile() { g++ -x c++ -O1 "$@" - <<<"$source"; }
compile -c -fPIC -o dynamic.o
compile -c -fPIC -mtls-dialect=gnu2 -ffunction-sections -o descriptors.o
compile -c -fPIC -mcmodel=large -o a-member-with-a-long-name.o
compile -shared -fPIC -s -Wl,-z,noseparate-code,-soname,libseed.so,--default-symver -o libseed.so
clang++-22 --target=aarch64-linux-gnu -x c++ -O1 -c -fPIC -o aarch64.o - <<<"${source/\"pick/\"_ZL4pickv}"
rm -f regular.a unindexed.a thin.a
ar rc regular.a a-member-with-a-long-name.o
ar rcS unindexed.a dynamic.o
ar rcT thin.a dynamic.o
echo '/* */ SEARCH_DIR("x") GROUP ( a.so AS_NEEDED ( -lb ) )' >script
