# What the libraries add to an embedder's build. It depends on where Outboard
# is, so an installed package works it out afresh each time that it is found.

# Tells launch() where the executor is, through a source file in <directory>
# that is compiled into whatever links <target>.
function(outboard_locate_executor target executor directory)
  set(source "${directory}/OutboardPackagedExecutor.cpp")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
// Written by Outboard's CMake package. Weak, since each library that links
// Outboard has a copy.
extern "C" const char OutboardPackagedExecutor[];
extern "C" __attribute__((weak, visibility("hidden")))
const char OutboardPackagedExecutor[] = R"path(@executor@)path";
]])
  set_property(TARGET ${target} APPEND PROPERTY
    INTERFACE_SOURCES "$<BUILD_INTERFACE:${source}>")
  # Outboard's reference is weak too, and wouldn't draw it out of an archive.
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    "$<BUILD_INTERFACE:-Wl,--undefined=OutboardPackagedExecutor>")
endfunction()

# Lets JIT'd code use a program that links <target> as it does Outboard's own
# executor: it finds the C++ runtime and the names in <list>, and no copy
# relocation has moved libc's data out of its reach.
function(outboard_export_to_jit target list)
  set_property(TARGET ${target} APPEND PROPERTY
    INTERFACE_COMPILE_OPTIONS "$<BUILD_INTERFACE:-fPIC>")
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_OPTIONS
    "$<BUILD_INTERFACE:LINKER:--dynamic-list=${list}>"
    "$<BUILD_INTERFACE:LINKER:--push-state,--no-as-needed,-lstdc++,-lm,--pop-state>")
endfunction()
