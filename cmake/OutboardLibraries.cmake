# The libraries that embedders link. The first two are single archives that name no
# LLVM library, so they link ahead of libLLVM.so and of static LLVM alike.

include(GNUInstallDirs)
include(OutboardEmbedding)

# outboard_add_library(<name> <module>...) archives the modules, and all that
# they use, as Outboard::<name>.
function(outboard_add_library name)
  set(library Outboard${name})
  add_library(${library} STATIC)
  add_library(Outboard::${name} ALIAS ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})

  set(roots ${ARGN})
  outboard_module_targets(roots Module)
  outboard_module_closure(modules ${roots})
  outboard_module_targets(modules Objects)
  list(TRANSFORM modules REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
  target_sources(${library} PRIVATE ${modules})

  target_compile_features(${library} INTERFACE cxx_std_20)
  target_include_directories(${library} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_include_directories(${library} SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS}>")
  target_link_libraries(${library} INTERFACE -pthread ${CMAKE_DL_LIBS})
  if(OUTBOARD_SANITIZE)
    target_link_options(${library} INTERFACE -fsanitize=${OUTBOARD_SANITIZE})
  endif()
endfunction()

outboard_add_library(Controller LaunchForOrc)
add_dependencies(OutboardController ${OUTBOARD_EXECUTOR_TARGET})
outboard_locate_executor(OutboardController
  "${PROJECT_BINARY_DIR}/bin/executor" "${PROJECT_BINARY_DIR}/package")

outboard_add_library(Executor Executor/Server)
target_link_libraries(OutboardExecutor INTERFACE ffi)
outboard_export_to_jit(OutboardExecutor
  "${PROJECT_SOURCE_DIR}/tools/executor/Exports.list")

# Unlike those two, it names its LLVM, since clang's library has already chosen.
if(OUTBOARD_HAS_CLANG)
  add_library(OutboardClang STATIC $<TARGET_OBJECTS:OutboardClangObjects>)
  add_library(Outboard::Clang ALIAS OutboardClang)
  set_target_properties(OutboardClang PROPERTIES EXPORT_NAME Clang)
  target_link_libraries(OutboardClang INTERFACE
    OutboardController "${OUTBOARD_CLANG_LIBRARY}" LLVM)
endif()
