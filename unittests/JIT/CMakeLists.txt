outboard_add_unittests(SOURCES CallTest.cpp SharedBufferTest.cpp USES JIT)
