outboard_add_unittests(SOURCES InputsTest.cpp USES Link)
