outboard_add_module(Launch
  SOURCES
    Attach.cpp
    CommandCarrier.cpp
    FarRoutes.cpp
    Helper.cpp
    Launch.cpp
    LocalRoute.cpp
    Pool.cpp
    Routes.cpp
    SlurmCarrier.cpp
    SlurmJob.cpp
    TLSCarrier.cpp
  USES Controller Process Relay)

# As for RemoteExecutor.cpp, which these use.
set_source_files_properties(Launch.cpp Pool.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
