isobit_add_tests(gpu 1
  cache_test.cpp joined_stages_test.cpp nvrtc_search_test.cpp nvrtc_test.cpp odd_device_test.cpp tensor_cores_test.cpp)
target_link_libraries(isobit_gpu_tests PRIVATE isobit_table_samples)

add_library(isobit_listed_nvrtc SHARED listed_nvrtc.cpp)
isobit_compile_options(isobit_listed_nvrtc)
set_target_properties(isobit_listed_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY listed_nvrtc)
add_dependencies(isobit_gpu_tests isobit_listed_nvrtc)
set_property(SOURCE nvrtc_search_test.cpp APPEND PROPERTY
  COMPILE_DEFINITIONS ISOBIT_LISTED_NVRTC="$<TARGET_FILE:isobit_listed_nvrtc>")

# Our declarations of the vendors' functions, held against their headers where those are installed.
find_path(ISOBIT_CUDA_INCLUDE_DIR nvrtc.h PATHS ENV CUDA_HOME /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
isobit_add_tests(vendor 1 vendor_headers_test.cpp)
if(ISOBIT_CUDA_INCLUDE_DIR)
  target_include_directories(isobit_vendor_tests SYSTEM PRIVATE ${ISOBIT_CUDA_INCLUDE_DIR})
endif()
file(GLOB wheel_folders ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages/nvidia/cu13)
find_path(ISOBIT_NVML_INCLUDE_DIR nvml.h
  PATHS ${wheel_folders} ENV CUDA_HOME /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
if(ISOBIT_NVML_INCLUDE_DIR)
  target_include_directories(isobit_vendor_tests SYSTEM PRIVATE ${ISOBIT_NVML_INCLUDE_DIR})
endif()

# The library opens OpenCL at run time, which bypasses the oclgrind wrapper, so the simulator is selected as a driver.
find_library(ISOBIT_OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(ISOBIT_OCLGRIND_DRIVER)
  set(vendors ${CMAKE_CURRENT_BINARY_DIR}/oclgrind_vendors)
  file(WRITE ${vendors}/oclgrind.icd "${ISOBIT_OCLGRIND_DRIVER}\n")
  isobit_add_tests(oclgrind 1 oclgrind_test.cpp)
  set_property(TEST oclgrind_1 APPEND PROPERTY ENVIRONMENT
    "OCLGRIND_BUILD_OPTIONS=-DIB_NO_INLINE -cl-opt-disable"
    OCL_ICD_VENDORS=${vendors} OCLGRIND_DATA_RACES=1 OCLGRIND_LOG=${CMAKE_CURRENT_BINARY_DIR}/oclgrind.log)
else()
  message(WARNING "Oclgrind was not found, so kernels will not be checked for races and bounds")
endif()

add_test(NAME machine_code COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_machine_code.sh $<TARGET_FILE:isobit>)
