# shellcheck shell=bash
# The Debian packages that Outboard needs, and how to get them. Sourced by the
# other scripts.

BUILD_PACKAGES=(
  cmake ninja-build g++ llvm-22-dev libffi-dev libseccomp-dev libzstd-dev libssl-dev zlib1g-dev
)

REPL_PACKAGES=(libclang-22-dev libclang-cpp22-dev libedit-dev)

WHEEL_PACKAGES=(python3-dev python3-pip)

TEST_PACKAGES=(
  llvm-22 llvm-22-tools llvm-22-runtime clang-22 clang-tools-22 libclang-rt-22-dev
  python3 libgtest-dev libgmock-dev libbenchmark-dev libsqlite3-dev mold gdb git
  dpkg-dev file time iproute2 openssh-client openssl
  libjemalloc-dev libc++-19-dev libc++abi-19-dev pkgconf
  "${WHEEL_PACKAGES[@]}" python3-numpy python3-pytest python3-tqdm python3-venv
)
# After Debian 13, LLVM's OpenMP runtime has no version in its name. There the tests
# use LLVM 23, with which there is no REPL.
case $(cat /etc/debian_version 2>/dev/null) in
*/sid) TEST_PACKAGES+=(libomp5) ;;
*) TEST_PACKAGES+=(libomp5-19 "${REPL_PACKAGES[@]}") ;;
esac

# Unpacked and never installed; see unpack-test-servers.
SERVER_PACKAGES=(openssh-server munge slurmctld slurmd slurm-client slurm-wlm-basic-plugins)
SERVER_LIBRARY_PACKAGES=(
  libwrap0 libmunge2 libhwloc15 libnuma1 liblz4-1 libreadline8 libdbus-1-3 libjson-c5
  libgcrypt20
)
case $(cat /etc/debian_version 2>/dev/null) in
12*) ;;
*) SERVER_LIBRARY_PACKAGES+=(libwtmpdb0) ;;
esac

# On Debian sid, beside the others; see run-llvm-23.
LLVM_23_PACKAGES=(
  llvm-23-dev llvm-23 llvm-23-tools llvm-23-runtime clang-23 clang-tools-23
  libclang-rt-23-dev
)

# For AArch64; see build-aarch64 and with-aarch64.
CROSS_PACKAGES=(g++-aarch64-linux-gnu qemu-user)
GUEST_PACKAGES=(qemu-system-arm cpio)
# These are arm64's, and only unpacked. LLVM's CMake files insist on its programs.
ARM64_BUILD_PACKAGES=(
  llvm-22{,-dev,-tools,-runtime,-linker-tools} libllvm22 libffi{-dev,8} libseccomp{-dev,2}
  libzstd{-dev,1} libssl-dev zlib1g{-dev,} libz3{-dev,-4}
)
ARM64_GUEST_PACKAGES=(linux-image-arm64 busybox-static libssl3 libzstd1 zlib1g)

LINT_PACKAGES=(clang-format-22 clang-tidy-22 shellcheck flake8 mypy)

export BUILD_PACKAGES TEST_PACKAGES LINT_PACKAGES SERVER_PACKAGES SERVER_LIBRARY_PACKAGES
export LLVM_23_PACKAGES REPL_PACKAGES WHEEL_PACKAGES
export CROSS_PACKAGES GUEST_PACKAGES ARM64_BUILD_PACKAGES ARM64_GUEST_PACKAGES

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named packages that are missing, and says which.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "There is no apt here. If the next step fails, install your system's"
    echo "equivalents of these Debian packages: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    # From Debian 13 some libraries have that suffix, and answer to the old name too.
    grep -qx installed <(dpkg-query -W -f='${db:Status-Status}\n' "$package"{,t64} 2>/dev/null) ||
      missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0

  echo "Installing with apt-get: ${missing[*]}"
  # The lists that apt has may serve, even where it can't get newer ones.
  as_root apt-get update -qq || echo "Going on with the package lists that apt has"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# unpack_arm64_packages DIRECTORY PACKAGE...: makes DIRECTORY afresh, with the files of
# those packages. apt gets lists of its own, so this system stays as it is.
unpack_arm64_packages() (
  local directory=$1 scratch options package wanted=()
  shift
  echo "Unpacking arm64 packages: $*"
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  mkdir -p "$scratch/lists/partial"
  options=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$scratch"
    -o Dir::State::status=/dev/null -o Dir::Cache="$scratch" -o APT::Sandbox::User="$(id -un)")
  apt-get "${options[@]}" update -qq
  for package in "$@"; do
    case $package in
    # This only names the newest kernel.
    linux-image-*) wanted+=("$(apt-cache "${options[@]}" depends "$package" |
      sed -n 's/.*Depends: \(linux-image-\)/\1/p')") ;;
    # From Debian 13 some libraries have that suffix.
    *) wanted+=("$(apt-cache "${options[@]}" pkgnames "$package" |
      grep -Fx -e "$package" -e "${package}t64" || echo "$package")") ;;
    esac
  done
  (cd "$scratch" && apt-get "${options[@]}" download -qq "${wanted[@]}")
  rm -rf "$directory"
  for package in "$scratch"/*.deb; do
    dpkg-deb --extract "$package" "$directory"
  done
)
