# Leaves an importable package in <build>/python, out of links to the sources and to
# what was built. A wheel holds the same files.

# Only the headers matter: the module keeps to the stable ABI, so it loads in any
# CPython from 3.11.
find_package(Python3 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python3_Development.Module_FOUND)
  message(STATUS "No Python package: it needs the headers of Python 3.11 or later")
  return()
endif()

set(package "${PROJECT_BINARY_DIR}/python/outboard")
add_library(python-package MODULE outboard/_native.c)
set_target_properties(python-package PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>"
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN" UNITY_BUILD OFF)
target_compile_options(python-package PRIVATE -Wall -Wextra -Wno-unused-parameter
  $<$<BOOL:${OUTBOARD_WERROR}>:-Werror>)
target_link_libraries(python-package PRIVATE Outboard::C Python3::Module)

file(GLOB sources CONFIGURE_DEPENDS outboard/*.py outboard/*.pyi outboard/py.typed)
file(GLOB stale "${package}/*.py")
file(REMOVE "${package}/py.typed" ${stale})
file(MAKE_DIRECTORY "${package}")
get_target_property(soversion OutboardC SOVERSION)
foreach(file IN LISTS sources ITEMS
    ../../lib/liboutboard.so.${soversion} ../../lib/outboard-executor)
  get_filename_component(name "${file}" NAME)
  file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
endforeach()
