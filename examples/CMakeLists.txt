# Part of Outboard's own build, and also a project by itself:
#
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=<Outboard's prefix>
cmake_minimum_required(VERSION 3.25)
project(OutboardExamples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Outboard REQUIRED)
endif()

add_executable(minimal Minimal.cpp)
target_link_libraries(minimal PRIVATE Outboard::Controller LLVM)

add_library(data-kernels OBJECT DataKernels.cpp)
set_target_properties(data-kernels PROPERTIES
  POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF LINK_LIBRARIES "")
add_executable(data Data.cpp)
target_link_libraries(data PRIVATE Outboard::Controller LLVM)
target_compile_definitions(data PRIVATE
  KERNELS_PATH="$<TARGET_OBJECTS:data-kernels>")
add_dependencies(data data-kernels)

add_executable(restart Restart.cpp)
target_link_libraries(restart PRIVATE Outboard::Controller LLVM)
target_compile_definitions(restart PRIVATE
  CLANG_PATH="${LLVM_TOOLS_BINARY_DIR}/clang")

add_executable(autotuner Autotuner.cpp)
target_link_libraries(autotuner PRIVATE Outboard::Controller LLVM)

add_executable(queries Queries.cpp)
target_link_libraries(queries PRIVATE Outboard::Controller LLVM)

add_executable(own-executor OwnExecutor.cpp)
target_link_libraries(own-executor PRIVATE
  Outboard::Controller Outboard::Executor LLVM)

add_executable(survive survive.c)
target_link_libraries(survive PRIVATE Outboard::C)

if(TARGET Outboard::Clang)
  add_executable(notebook Notebook.cpp)
  target_link_libraries(notebook PRIVATE Outboard::Clang)
endif()
