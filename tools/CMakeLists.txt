add_subdirectory(executor)
if(TARGET OutboardProgramModule)
  add_subdirectory(controller)
endif()
