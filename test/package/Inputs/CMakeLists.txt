# An embedder's project. With -DOUTBOARD_URL=<git URL> it fetches Outboard
# instead of finding it.
cmake_minimum_required(VERSION 3.16)
project(Outside LANGUAGES CXX)

if(OUTBOARD_URL)
  include(FetchContent)
  FetchContent_Declare(Outboard GIT_REPOSITORY "${OUTBOARD_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(Outboard)
  # LLVM's variables, which mapping its components needs, stay in Outboard's scope.
  enable_language(C)
  find_package(LLVM REQUIRED CONFIG)
else()
  find_package(Outboard REQUIRED)
  # A second time does no harm.
  find_package(Outboard REQUIRED)
endif()

set(examples "${CMAKE_CURRENT_SOURCE_DIR}/../../../examples")

# With exceptions.
add_executable(shared-llvm "${examples}/Minimal.cpp")
target_link_libraries(shared-llvm PRIVATE Outboard::Controller LLVM)

# Without, and from a library that keeps Outboard to itself.
llvm_map_components_to_libnames(components OrcJIT native)
add_library(engine STATIC "${examples}/Minimal.cpp")
target_compile_options(engine PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(engine PRIVATE Outboard::Controller ${components})
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_executable(static-llvm "${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp")
target_link_libraries(static-llvm PRIVATE engine)

if(TARGET Outboard::Clang)
  add_executable(notebook EXCLUDE_FROM_ALL "${examples}/Notebook.cpp")
  target_link_libraries(notebook PRIVATE Outboard::Clang)
endif()

add_executable(own-executor "${examples}/OwnExecutor.cpp")
target_link_libraries(own-executor PRIVATE
  Outboard::Controller Outboard::Executor LLVM)
