add_executable(jit-driver JITDriver.cpp)
target_link_libraries(jit-driver PRIVATE OutboardOptions Outboard::Controller LLVM)
