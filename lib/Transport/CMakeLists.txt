outboard_add_module(Transport
  SOURCES
    DescriptorTransport.cpp
    RingTransport.cpp
    Transport.cpp
  USES System)
