outboard_add_module(Launch
  SOURCES
    Launch.cpp
    LocalRoute.cpp
    Pool.cpp
    Routes.cpp
  USES Controller Process)
