# OUTBOARD_ASSERTIONS: assert() is on, and an llvm::Error that is dropped aborts.
#
# LLVM checks the second itself, but only if it was built to, as distributions'
# aren't; and the switch changes the layout of Error. So our code gets a copy of
# the installed header, with a test that needs no bit of its own: that a failure
# is gone by the time that its holder is destroyed or overwritten.

target_compile_options(OutboardOptions INTERFACE -UNDEBUG)

set(header llvm/Support/Error.h)
find_file(original ${header} PATHS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
file(READ "${original}" text)

function(outboard_check_after line failure)
  string(FIND "${text}" "${line}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "OUTBOARD_ASSERTIONS needs '${line}' in ${original}")
  endif()
  string(REPLACE "${line}" "${line}
    if (const ErrorInfoBase *Dropped = ${failure})
      reportFatalInternalError(\"an error was dropped: \" + Twine(Dropped->message()));"
    text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

outboard_check_after("void assertIsChecked() {" "getPtr()")
outboard_check_after("void assertIsChecked() const {"
  "HasError ? getErrorStorage()->get() : nullptr")

set(directory "${PROJECT_BINARY_DIR}/checked")
file(WRITE "${directory}/draft" "${text}")
configure_file("${directory}/draft" "${directory}/${header}" COPYONLY)
target_include_directories(OutboardOptions SYSTEM BEFORE INTERFACE "${directory}")
