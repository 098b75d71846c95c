outboard_add_module(Launch
  SOURCES
    Launch.cpp
    LocalRoute.cpp
    Routes.cpp
  USES Controller Process)
