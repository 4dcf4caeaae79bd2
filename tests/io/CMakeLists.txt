add_executable(isobit_io_tests digest_test.cpp encoding_test.cpp load_test.cpp print_test.cpp save_test.cpp)
isobit_compile_options(isobit_io_tests)
target_link_libraries(isobit_io_tests PRIVATE isobit::isobit GTest::gmock GTest::gtest_main ZLIB::ZLIB)
set_source_files_properties(encoding_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
add_test(NAME io COMMAND isobit_io_tests)

isobit_add_fuzzer(npy
  HARNESS fuzz_npy.cpp
  SOURCES src/base/shape.cpp src/io/array_file.cpp src/io/input_file.cpp src/io/load.cpp src/io/npy_header.cpp
          src/io/printable.cpp src/io/zip_directory.cpp src/io/zip_member.cpp
  LIBRARIES $<TARGET_FILE:isobit> -lz
  DEPENDS isobit
  SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/npy_seeds
  RUNS 5000)
isobit_add_fuzz_run(npz npy 5000 ${CMAKE_CURRENT_SOURCE_DIR}/npz_seeds)
