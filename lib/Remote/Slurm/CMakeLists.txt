outboard_add_module(Remote/Slurm
  SOURCES
    Attach.cpp
    SlurmCarrier.cpp
    SlurmJob.cpp
  USES Controller Remote/Carriers)
