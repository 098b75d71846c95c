outboard_add_unittests(SOURCES HostTest.cpp PoolTest.cpp)
