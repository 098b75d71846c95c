# Cross-builds with Debian's compiler. The arm64 packages are unpacked in the
# directory OUTBOARD_AARCH64_ROOT; utils/build-aarch64 sees to that.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(root "${OUTBOARD_AARCH64_ROOT}")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OUTBOARD_AARCH64_ROOT)
set(CMAKE_FIND_ROOT_PATH "${root}" /usr/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind IN ITEMS LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
foreach(language IN ITEMS C CXX)
  set(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES
    "${root}/usr/include" "${root}/usr/include/aarch64-linux-gnu")
endforeach()
set(LLVM_DIR "${root}/usr/lib/llvm-22/lib/cmake/llvm" CACHE PATH "The arm64 LLVM")

# The programs mustn't look for libraries in this machine's directories.
set(CMAKE_SKIP_BUILD_RPATH ON)
# One of the build's own programs makes the seccomp filters.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu
  -E "LD_LIBRARY_PATH=${root}/usr/lib/aarch64-linux-gnu")
