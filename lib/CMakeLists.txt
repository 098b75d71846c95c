add_subdirectory(Support)
add_subdirectory(Transport)
add_subdirectory(Process)
