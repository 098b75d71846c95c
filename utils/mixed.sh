# shellcheck shell=bash
# Runs lit tests on parts that were built apart. Sourced by the other scripts.

# What passes between the two halves, locally and through a server.
WIRE_TESTS=(
  program driver/{process.c,transports.cpp} endings/{crash.cpp,exit.c,signals.c}
  embedding/{endings,initializers,linking,thread-locals}.test remote/server.py
)
export WIRE_TESTS

# run_mixed NAME SOURCE LLVM HOSTS EXECUTOR TEST...
#
# Runs those tests of the source tree SOURCE with the LLVM tools in the directory
# LLVM, the executor of the directory EXECUTOR, and the other programs of HOSTS.
# The results go to build/results/NAME.xml.
run_mixed() {
  local name=$1 source llvm=$3 hosts=$4 executor=$5 build=$PWD/build/mixed/$1
  source=$(realpath "$2")
  shift 5
  echo "--- $name"
  # A caller that goes on after a failure has turned `set -e` off.
  rm -rf "$build" && mkdir -p "$build"/{bin,test} build/results || return
  # Copies, since a host looks for its executor beside its own file.
  find "$hosts" -type f ! -name unittests ! -name benchmarks ! -name 'fuzz-*' \
    -exec cp -t "$build/bin" {} + && cp "$executor/executor" "$build/bin" || return
  sed -e "s|@PROJECT_SOURCE_DIR@|$source|" -e "s|@CMAKE_CURRENT_SOURCE_DIR@|$source/test|" \
    -e "s|@PROJECT_BINARY_DIR@|$build|" -e "s|@LLVM_TOOLS_BINARY_DIR@|$llvm|" \
    -e "s|@CMAKE_COMMAND@|cmake|" \
    "$source/test/lit.site.cfg.py.in" >"$build/test/lit.site.cfg.py" || return
  PATH=$llvm:$PATH timeout 600 lit -sv \
    --xunit-xml-output="build/results/$name.xml" "${@/#/$build/test/}"
}
