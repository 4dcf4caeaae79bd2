add_library(isobit_workloads STATIC workloads.cpp)
isobit_compile_options(isobit_workloads)
target_link_libraries(isobit_workloads PRIVATE isobit_test_support isobit_table_samples)

isobit_add_tests(faults 1 failing_calls_test.cpp fake_opencl.cpp signals_test.cpp threads_test.cpp)
target_link_libraries(isobit_faults_tests PRIVATE isobit_workloads)

# The tests link it under the driver's name, so the library finds it loaded, even on a machine with a real driver.
add_library(isobit_fake_cuda SHARED fake_cuda.cpp fake_nvrtc.cpp)
isobit_compile_options(isobit_fake_cuda)
target_compile_options(isobit_fake_cuda PRIVATE -O0)
target_include_directories(isobit_fake_cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
set_target_properties(isobit_fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake_cuda)

isobit_add_tests(cuda_faults 1 crowded_cuda_test.cpp failing_cuda_test.cpp)
target_link_libraries(isobit_cuda_faults_tests PRIVATE isobit_workloads isobit_fake_cuda)
if(TARGET isobit::media)
  target_sources(isobit_cuda_faults_tests PRIVATE lost_opengl_test.cpp)
  target_link_libraries(isobit_cuda_faults_tests PRIVATE isobit::media)
endif()
# Unlike the newer RUNPATH, an RPATH comes before LD_LIBRARY_PATH, which may hold the real driver.
target_link_options(isobit_cuda_faults_tests PRIVATE LINKER:--disable-new-dtags)
