outboard_add_module(Launch
  SOURCES
    FarRoutes.cpp
    LaunchArguments.cpp
    LocalRoute.cpp
    Routes.cpp
  USES Remote/Slurm)

# These give a RemoteExecutor, and so bring in ORC and its static constructors,
# which the command line does without.
outboard_add_module(LaunchForOrc SOURCES Launch.cpp Pool.cpp USES Launch Orc)
