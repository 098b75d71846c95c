outboard_embed_file(Deploy "${CMAKE_CURRENT_SOURCE_DIR}/Deploy.sh")

outboard_add_module(Remote/Carriers
  SOURCES
    CommandCarrier.cpp
    Deploy.inc
    Deployment.cpp
    HelperProcess.cpp
    TLSCarrier.cpp
  USES Remote/Server
  LLVM BinaryFormat)
target_include_directories(OutboardRemoteCarriersObjects PRIVATE
  "${CMAKE_CURRENT_BINARY_DIR}")
