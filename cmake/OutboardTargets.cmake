# How Outboard's own modules and programs are compiled and linked.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The expression keeps a multi-configuration generator from adding a directory.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Most of a file's compile time goes on LLVM's headers, so each module is compiled
# as one file. Names that are local to a file must therefore differ within a module.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(Threads REQUIRED)

# A project that encloses this one may well have an `executor` of its own.
if(PROJECT_IS_TOP_LEVEL OR OUTBOARD_BUILD_TESTS)
  set(OUTBOARD_CONTROLLER_TARGET controller)
  set(OUTBOARD_EXECUTOR_TARGET executor)
  set(OUTBOARD_REPL_TARGET repl)
else()
  set(OUTBOARD_CONTROLLER_TARGET OutboardControllerProgram)
  set(OUTBOARD_EXECUTOR_TARGET OutboardExecutorProgram)
  set(OUTBOARD_REPL_TARGET OutboardREPLProgram)
endif()

add_library(OutboardOptions INTERFACE)
target_include_directories(OutboardOptions INTERFACE
  "${PROJECT_SOURCE_DIR}/include")
target_include_directories(OutboardOptions SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS})
# -fPIC rather than -fPIE: a copy relocation would move libc's data into the
# executor, out of reach of the 32-bit references in JIT'd code.
target_compile_options(OutboardOptions INTERFACE
  -fPIC -fno-semantic-interposition -fvisibility-inlines-hidden
  -ffunction-sections -fdata-sections -fno-exceptions
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  $<$<BOOL:${OUTBOARD_WERROR}>:-Werror>)
target_link_options(OutboardOptions INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-pie>
  LINKER:--gc-sections LINKER:--as-needed)
target_link_libraries(OutboardOptions INTERFACE Threads::Threads)
if(OUTBOARD_SANITIZE)
  target_compile_options(OutboardOptions INTERFACE
    -fsanitize=${OUTBOARD_SANITIZE} -fno-sanitize-recover=all
    # An executor calls code that it knows only by address.
    $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  target_link_options(OutboardOptions INTERFACE -fsanitize=${OUTBOARD_SANITIZE})
endif()

include(OutboardPrecompiledHeaders)

# Replaces each module's name in <list> with its target's. That of Link/Input is
# OutboardLinkInput<suffix>.
function(outboard_module_targets list suffix)
  list(TRANSFORM ${list} REPLACE "/" "")
  list(TRANSFORM ${list} REPLACE "(.+)" "Outboard\\1${suffix}")
  set(${list} "${${list}}" PARENT_SCOPE)
endfunction()

# Sets <result> to the names of the modules with those targets, and of all that they use.
function(outboard_module_closure result)
  set(closure "")
  foreach(module IN LISTS ARGN)
    get_target_property(used ${module} OUTBOARD_MODULES)
    list(APPEND closure ${used})
  endforeach()
  list(REMOVE_DUPLICATES closure)
  set(${result} "${closure}" PARENT_SCOPE)
endfunction()

# outboard_add_module(<name> SOURCES <file>... [USES <module>...]
#                     [LLVM <component>...])
#
# A module's headers are included as "<name>/Header.h", through a directory that
# holds that module alone. Including one that USES doesn't lead to is therefore
# a compile error, which keeps the layers of docs/architecture.md honest.
#
# The project's own programs link LLVM statically, because loading libLLVM.so
# takes longer than a whole run.
function(outboard_add_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LLVM" ${ARGN})
  string(REPLACE "/" "" flat "${name}")
  set(root "${PROJECT_BINARY_DIR}/modules/${flat}")
  get_filename_component(parent "${root}/${name}" DIRECTORY)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${name}" SYMBOLIC)
  outboard_module_targets(ARG_USES Module)
  list(TRANSFORM ARG_LLVM PREPEND LLVM)

  outboard_module_closure(closure ${ARG_USES})
  list(PREPEND closure ${name})

  # The objects are also archived into the two libraries that embedders link.
  set(objects Outboard${flat}Objects)
  add_library(${objects} OBJECT ${ARG_SOURCES})
  target_include_directories(${objects} PRIVATE "${root}")
  target_link_libraries(${objects} PRIVATE OutboardOptions ${ARG_USES})
  outboard_precompile_for(${objects} ${closure})

  set(module Outboard${flat}Module)
  add_library(${module} STATIC $<TARGET_OBJECTS:${objects}>)
  set_target_properties(${module} PROPERTIES OUTBOARD_MODULES "${closure}")
  target_include_directories(${module} PUBLIC "${root}")
  target_link_libraries(${module} PUBLIC OutboardOptions ${ARG_USES} ${ARG_LLVM})
endfunction()

# outboard_add_program(<name> SOURCES <file>... USES <module>...
#                      [LLVM <component>...])
function(outboard_add_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LLVM" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  outboard_module_targets(ARG_USES Module)
  list(TRANSFORM ARG_LLVM PREPEND LLVM)
  target_link_libraries(${name} PRIVATE OutboardOptions ${ARG_USES} ${ARG_LLVM})
  outboard_module_closure(closure ${ARG_USES})
  outboard_precompile_for(${name} ${closure})
endfunction()

# outboard_embed_file(<name> <file>)
#
# Writes the file to <name>.inc, as an array's initialiser.
function(outboard_embed_file name file)
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake")
  add_custom_command(OUTPUT ${name}.inc
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" -DOUTPUT=${name}.inc -P "${script}"
    DEPENDS "${file}" "${script}"
    VERBATIM)
endfunction()

# outboard_embed(<name> <source> <flag>...)
#
# The same for what a C file compiles to, which ends up among the user's code. None
# of this build's flags, such as a sanitizer's, may reach it.
function(outboard_embed name source)
  add_custom_command(OUTPUT ${name}.bin
    COMMAND "${CMAKE_C_COMPILER}" -O1 -fPIC -fno-stack-protector
      -fasynchronous-unwind-tables -Wall -Wextra "${source}" ${ARGN} -o ${name}.bin
    DEPENDS "${source}"
    VERBATIM)
  outboard_embed_file(${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}.bin")
endfunction()
