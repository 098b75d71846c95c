add_subdirectory(executor)
