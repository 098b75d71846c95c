# A project with neither C++ nor LLVM.
cmake_minimum_required(VERSION 3.16)
project(OutsideC LANGUAGES C)

find_package(Outboard REQUIRED COMPONENTS C)
add_executable(survive ../../../../examples/survive.c)
target_link_libraries(survive PRIVATE Outboard::C)
