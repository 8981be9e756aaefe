# Benchmarks that are programs of their own, for the first host. `make test` does not run them.
list(GET TUTTI_HOSTS 0 host)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

foreach(name overheads gpu)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE mpi_${host} ${CMAKE_DL_LIBS})
endforeach()

# Not every host has these types.
foreach(each ${TUTTI_HOSTS})
  add_executable(halves-${each} halves.c)
  target_link_libraries(halves-${each} PRIVATE mpi_${each} ${CMAKE_DL_LIBS})
endforeach()

# Debian's FFTW is built for Open MPI.
find_library(FFTW_MPI fftw3_mpi)
find_path(FFTW_HEADERS fftw3.h)
if(FFTW_MPI AND FFTW_HEADERS AND NOT MPICC AND TARGET mpi_openmpi)
  add_executable(fft fft.c)
  target_link_libraries(fft PRIVATE ${FFTW_MPI} fftw3 mpi_openmpi m)
endif()

add_subdirectory(simgrid)
