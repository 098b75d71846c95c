# One program for all the unit tests: each link of static LLVM takes seconds.
outboard_add_program(unittests
  SOURCES
    Channel/ChannelTest.cpp
    Controller/SupervisionTest.cpp
    Launch/HostTest.cpp
    Launch/PoolTest.cpp
    Link/InputsTest.cpp
    Orc/CallTest.cpp
    Orc/RemoteExecutorTest.cpp
    Orc/SharedBufferTest.cpp
    Protocol/ProtocolTest.cpp
    Remote/FarExecutorTest.cpp
    Remote/MultiplexerTest.cpp
    Support/UnitsTest.cpp
    Transport/TransportTest.cpp
  USES Executor/Server LaunchForOrc Link/Image)
target_include_directories(unittests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
# Assertion macros are slow to optimise, and gain nothing from it.
target_compile_options(unittests PRIVATE -O0)
# g++ takes a file in a unity build for a header, where this warning makes sense.
target_compile_options(unittests PRIVATE
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_link_libraries(unittests PRIVATE GTest::gmock GTest::gtest_main)
set_target_properties(unittests PROPERTIES UNITY_BUILD_BATCH_SIZE 7)
add_dependencies(unittests executor)
add_test(NAME unittests COMMAND unittests)
set_tests_properties(unittests PROPERTIES FIXTURES_REQUIRED built TIMEOUT 600)

add_library(call-back MODULE Controller/CallBack.cpp)
target_link_libraries(call-back PRIVATE OutboardOptions)
add_dependencies(unittests call-back)
set_property(SOURCE Controller/SupervisionTest.cpp PROPERTY
  COMPILE_DEFINITIONS OUTBOARD_CALL_BACK_LIBRARY="$<TARGET_FILE:call-back>")
