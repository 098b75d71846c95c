add_subdirectory(Relay)
add_subdirectory(Server)
add_subdirectory(Carriers)
add_subdirectory(Slurm)
