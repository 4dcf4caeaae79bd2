foreach(example IN ITEMS demo monte_carlo particles)
  add_executable(isobit_${example} ${example}.cpp)
  isobit_compile_options(isobit_${example})
  target_link_libraries(isobit_${example} PRIVATE isobit::isobit)
endforeach()

# Nothing else needs nvcc, and it is slow, so this is built with the tests or by name.
find_program(ISOBIT_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
find_package(CUDAToolkit 12 QUIET)
if(ISOBIT_NVCC AND CUDAToolkit_FOUND)
  add_custom_command(OUTPUT with_thrust.o
    COMMAND ${ISOBIT_NVCC} -std=c++20 -O2 -arch=sm_75 -Wno-deprecated-gpu-targets -ccbin ${CMAKE_CXX_COMPILER}
            -Xcompiler -fPIC -I ${PROJECT_SOURCE_DIR}/include -MD -MF with_thrust.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/with_thrust.cu -o with_thrust.o
    DEPENDS with_thrust.cu DEPFILE with_thrust.d VERBATIM)
  add_executable(isobit_with_thrust EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/with_thrust.o)
  set_target_properties(isobit_with_thrust PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(isobit_with_thrust PRIVATE isobit::isobit CUDA::cudart_static)
endif()

find_package(OpenGL QUIET COMPONENTS OpenGL)
if(TARGET OpenGL::OpenGL)
  add_executable(isobit_particle_video particle_video.cpp)
  isobit_compile_options(isobit_particle_video)
  target_link_libraries(isobit_particle_video PRIVATE isobit::media OpenGL::OpenGL)
endif()

if(TARGET isobit::mpi)
  add_executable(isobit_mpi_walks mpi_walks.cpp)
  isobit_compile_options(isobit_mpi_walks)
  target_link_libraries(isobit_mpi_walks PRIVATE isobit::mpi)
endif()
