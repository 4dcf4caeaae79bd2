if(NOT ISOBIT_BUILD_CLI)
  return()
endif()

find_program(ISOBIT_TEST_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin NO_CACHE REQUIRED)
execute_process(COMMAND ${ISOBIT_TEST_PYTHON} -c "import numpy, pytest" RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(WARNING "The command's tests will fail without NumPy and pytest. Run scripts/setup.sh test, then CMake again.")
endif()

foreach(topic arrays bad_input commands expressions files public_files random scan_scatter verify_and_diff)
  add_test(NAME cli_${topic}
    COMMAND ${ISOBIT_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties(cli_${topic} PROPERTIES ENVIRONMENT ISOBIT_CLI=$<TARGET_FILE:isobit_cli>)
endforeach()
set_tests_properties(cli_public_files PROPERTIES SKIP_REGULAR_EXPRESSION "ISOBIT_TEST_DATA is not set")
