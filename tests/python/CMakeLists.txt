if(NOT ISOBIT_BUILD_PYTHON)
  return()
endif()

set(environment
  ${isobit_test_environment}
  PYTHONPATH=${PROJECT_BINARY_DIR}/python
  # Without cached bytecode, each import of PyTorch takes ten seconds.
  PYTHONDONTWRITEBYTECODE=
  HYPOTHESIS_STORAGE_DIRECTORY=${CMAKE_CURRENT_BINARY_DIR}/hypothesis
  ISOBIT_BUILD_DIR=${PROJECT_BINARY_DIR})

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS test_files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" topic ${file})
  add_test(NAME python_${topic} COMMAND ${ISOBIT_PYTHON} -m pytest -q -rs -p no:cacheprovider ${file})
  # pytest gives 5 when a whole file skips.
  set_tests_properties(python_${topic} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 5 TIMEOUT 1500)
endforeach()

# test_docs.py builds this, so that a faulty example fails one test and not the whole build.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(
  OUTPUT doc_examples.cpp
  COMMAND ${ISOBIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/examples_in_docs.py doc_examples.cpp
  DEPENDS ${pages} examples_in_docs.py
  VERBATIM)
add_executable(isobit_doc_examples EXCLUDE_FROM_ALL doc_examples.cpp)
target_compile_options(isobit_doc_examples PRIVATE -O0)
target_link_libraries(isobit_doc_examples PRIVATE isobit::isobit isobit::diagnose isobit::media)
