find_path(ISOBIT_MPFR_INCLUDE_DIR mpfr.h REQUIRED)
foreach(library IN ITEMS mpfr gmpxx gmp)
  find_library(ISOBIT_${library}_LIBRARY ${library} REQUIRED)
  list(APPEND oracle_libraries ${ISOBIT_${library}_LIBRARY})
endforeach()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(isobit_test_support STATIC)
isobit_sources(isobit_test_support COLD ${support_sources})
target_include_directories(isobit_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(isobit_test_support SYSTEM PUBLIC ${ISOBIT_MPFR_INCLUDE_DIR})
target_link_libraries(isobit_test_support PUBLIC isobit::isobit fmt::fmt GTest::gmock_main ${oracle_libraries})
# Tests spend their time in the library and in compilers, so optimising them would only slow the build.
target_compile_options(isobit_test_support INTERFACE -O0)

find_path(ISOBIT_CUDA_INCLUDE_DIR nvrtc.h PATHS ENV CUDA_HOME /usr/local/cuda /opt/cuda PATH_SUFFIXES include)

# Tests keep their kernels out of the user's cache. PoCL would compile each kernel once more for its launch.
set(isobit_test_environment ISOBIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel_cache POCL_WORK_GROUP_SPECIALIZATION=0)

# The executable isobit_NAME_tests, from every *_test.cpp in the current folder and any files that follow.
function(isobit_add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${test_folder}/*_test.cpp)
  cmake_path(RELATIVE_PATH test_folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_executable(isobit_${name}_tests)
  isobit_sources(isobit_${name}_tests ${sources} ${ARGN})
  set_target_properties(isobit_${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${test_folder})
  target_link_libraries(isobit_${name}_tests PRIVATE isobit_test_support)
endfunction()

# The same, which ctest runs in SHARDS parts side by side. They start before the shorter tests of other kinds.
function(isobit_add_tests name shards)
  isobit_add_test_program(${name} ${ARGN})
  foreach(part RANGE 1 ${shards})
    math(EXPR index "${part} - 1")
    add_test(NAME ${name}_${part} COMMAND isobit_${name}_tests --gtest_brief=1)
    set_tests_properties(${name}_${part} PROPERTIES TIMEOUT 1500 COST 100 ENVIRONMENT
      "${isobit_test_environment};GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

include(${PROJECT_SOURCE_DIR}/cmake/fuzzers.cmake)

# A folder needs a CMakeLists.txt only if its tests need more than the support library.
file(GLOB_RECURSE test_folders CONFIGURE_DEPENDS *_test.cpp CMakeLists.txt)
list(TRANSFORM test_folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES test_folders)
list(FILTER test_folders EXCLUDE REGEX "/tests/install/[a-z_]*consumer$")
list(REMOVE_ITEM test_folders ${CMAKE_CURRENT_SOURCE_DIR})
foreach(test_folder IN LISTS test_folders)
  if(EXISTS ${test_folder}/CMakeLists.txt)
    add_subdirectory(${test_folder})
  else()
    cmake_path(GET test_folder FILENAME name)
    isobit_add_tests(${name} 1)
  endif()
endforeach()
