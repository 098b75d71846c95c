outboard_add_module(Remote/Carriers
  SOURCES
    CommandCarrier.cpp
    HelperProcess.cpp
    TLSCarrier.cpp
  USES Remote/Server)
