# Installs the libraries, and optimises each as a whole.
foreach(host ${TUTTI_HOSTS})
  # Otherwise CMake pads the rpath with an empty entry, which means the working folder.
  set_target_properties(tutti-${host} tutti-core-${host} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(tutti-${host} plug-ins)
  install(TARGETS tutti-${host} DESTINATION lib)
  install(TARGETS tutti-core-${host} DESTINATION lib/tutti)
endforeach()

# A small collective crosses these modules, so they are inlined into one another at link time.
# Their objects also hold plain code, which tests link quickly.
if(TUTTI_LTO AND CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_BUILD_TYPE STREQUAL Debug
   AND NOT TUTTI_SANITIZE)
  foreach(module core shm algorithms exec select diagnostics)
    target_compile_options(tutti_${module} PRIVATE -flto -ffat-lto-objects)
  endforeach()
  foreach(host ${TUTTI_HOSTS})
    target_compile_options(tutti-core-${host} PRIVATE -flto)
    target_link_options(tutti-core-${host} PRIVATE -flto=auto)
  endforeach()
  add_link_options(-fno-lto)
endif()

# With generic tuning, GCC clears each small structure with `rep stos`, which alone takes a tenth of
# a short collective. This picks no instructions that older processors lack.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(TRANSFORM TUTTI_HOSTS PREPEND tutti-core- OUTPUT_VARIABLE libraries)
  foreach(target tutti_core tutti_shm tutti_algorithms tutti_exec tutti_select ${libraries})
    target_compile_options(${target} PRIVATE -mtune=skylake)
  endforeach()
endif()
