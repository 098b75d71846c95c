outboard_add_module(Channel
  SOURCES
    Channel.cpp
    Crew.cpp
    Inbox.cpp
    Outbox.cpp
  USES Protocol Transport)
