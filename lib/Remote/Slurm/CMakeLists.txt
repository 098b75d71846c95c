outboard_add_module(Remote/Slurm
  SOURCES
    Attach.cpp
    SlurmCarrier.cpp
    SlurmJob.cpp
    Srun.cpp
  USES Controller Remote/Carriers)
