# One program for all the unit tests: each link of static LLVM takes seconds.
outboard_add_program(unittests
  SOURCES
    C/CAPITest.cpp
    C/SignatureParserTest.cpp
    Channel/ChannelTest.cpp
    Controller/EscalationTest.cpp
    Controller/ProcessMonitorTest.cpp
    Controller/SessionStateTest.cpp
    Controller/SessionTest.cpp
    Controller/SupervisionTest.cpp
    Controller/TimerQueueTest.cpp
    Executor/Glibc/AssumptionsTest.cpp
    Executor/JIT/ServicesTest.cpp
    Launch/HostTest.cpp
    Launch/LeakTest.cpp
    Launch/PoolTest.cpp
    Link/Input/InputsTest.cpp
    Orc/CallTest.cpp
    Orc/BranchTest.cpp
    Orc/CheckpointModelTest.cpp
    Orc/CheckpointTest.cpp
    Orc/DataCallTest.cpp
    Orc/EndingStressTest.cpp
    Orc/HostFaultsTest.cpp
    Orc/InternalsTest.cpp
    Orc/LinkErrorsTest.cpp
    Orc/OlderExecutorTest.cpp
    Orc/OutputTest.cpp
    Orc/PlatformTest.cpp
    Orc/RemoteBufferTest.cpp
    Orc/RemoteExecutorTest.cpp
    Orc/SharedBufferTest.cpp
    Orc/SignatureTest.cpp
    Orc/ThrewTest.cpp
    Protocol/ProtocolTest.cpp
    Remote/Carriers/FarExecutorTest.cpp
    Remote/Relay/MultiplexerTest.cpp
    Remote/Server/TLSTest.cpp
    Sandbox/SandboxTest.cpp
    Support/DemangleTest.cpp
    Support/RangeAllocatorTest.cpp
    Support/UnitsTest.cpp
    System/IsolatedTest.cpp
    System/ParallelTest.cpp
    Transport/TransportTest.cpp
    $<$<BOOL:${OUTBOARD_ASSERTIONS}>:Support/CheckedBuildTest.cpp>
  USES C Executor/Server LaunchForOrc Link/Image
  LLVM AsmParser ${LLVM_NATIVE_ARCH}CodeGen)
target_include_directories(unittests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
# Assertion macros are slow to optimise, and gain nothing from it.
target_compile_options(unittests PRIVATE -O0)
set_target_properties(unittests PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
# g++ takes a file in a unity build for a header, where this warning makes sense.
target_compile_options(unittests PRIVATE
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_link_libraries(unittests PRIVATE GTest::gmock GTest::gtest_main)
set_target_properties(unittests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
# These include the system's <elf.h>, whose macros are the names in LLVM's.
set_source_files_properties(Executor/Glibc/AssumptionsTest.cpp
  Executor/JIT/ServicesTest.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(OUTBOARD_SANITIZE STREQUAL "thread")
  target_sources(unittests PRIVATE Orc/InstrumentedLookup.cpp)
  target_link_options(unittests PRIVATE LINKER:--allow-multiple-definition)
endif()
add_dependencies(unittests executor)
add_test(NAME unittests COMMAND unittests)
set_tests_properties(unittests PROPERTIES FIXTURES_REQUIRED built TIMEOUT 600)

add_library(call-back MODULE Controller/CallBack.cpp)
target_link_libraries(call-back PRIVATE OutboardOptions)
add_library(counter MODULE Orc/CounterLibrary.cpp)
add_library(other-counter MODULE Orc/CounterLibrary.cpp)
target_compile_definitions(other-counter PRIVATE addToCount=addToOtherCount)
add_library(data-library MODULE Orc/DataLibrary.cpp)
add_dependencies(unittests call-back counter other-counter data-library)
string(REPLACE , + sanitizers "${OUTBOARD_SANITIZE}") # BOOL takes no commas.
target_compile_definitions(unittests PRIVATE
  OUTBOARD_CALL_BACK_LIBRARY="$<TARGET_FILE:call-back>"
  OUTBOARD_COUNTER_LIBRARY="$<TARGET_FILE:counter>"
  OUTBOARD_C_COMPILER="${CMAKE_C_COMPILER}"
  OUTBOARD_DATA_LIBRARY="$<TARGET_FILE:data-library>"
  OUTBOARD_OTHER_LIBRARY="$<TARGET_FILE:other-counter>"
  OUTBOARD_STOCK_EXECUTOR="${LLVM_TOOLS_BINARY_DIR}/llvm-jitlink-executor"
  OUTBOARD_IS_SANITIZED=$<BOOL:${sanitizers}>)
