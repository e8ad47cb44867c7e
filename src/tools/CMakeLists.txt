foreach(folder doctor report library cli)
  add_subdirectory(${folder})
endforeach()
