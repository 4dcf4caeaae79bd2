# The usual compiler sees the consumer too, for its warnings and for clang-tidy.
add_library(isobit_consumer_check OBJECT consumer/main.cpp consumer/second.cpp consumer/diagnose.cpp
  consumer/picture.cpp)
isobit_compile_options(isobit_consumer_check)
target_link_libraries(isobit_consumer_check PRIVATE isobit::isobit)
if(TARGET isobit::mpi)
  target_sources(isobit_consumer_check PRIVATE mpi_consumer/main.cpp)
  target_link_libraries(isobit_consumer_check PRIVATE isobit::mpi)
endif()

if(NOT ISOBIT_INSTALL OR NOT ISOBIT_BUILD_CLI OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_program(ISOBIT_TEST_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin NO_CACHE REQUIRED)
add_test(NAME install
  COMMAND ${ISOBIT_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(install PROPERTIES TIMEOUT 1500 ENVIRONMENT ISOBIT_BUILD_DIR=${PROJECT_BINARY_DIR})
