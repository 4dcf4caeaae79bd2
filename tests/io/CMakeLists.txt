add_executable(isobit_io_tests digest_test.cpp load_test.cpp print_test.cpp save_test.cpp)
isobit_compile_options(isobit_io_tests)
target_link_libraries(isobit_io_tests PRIVATE isobit::isobit GTest::gmock GTest::gtest_main ZLIB::ZLIB)
add_test(NAME io COMMAND isobit_io_tests)
